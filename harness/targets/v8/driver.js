// Runs programs for schedfuzz, one JSON line each way. `driver.py` has the fields.
"use strict";
const fs = require("fs");
const readline = require("readline");
const v8 = require("v8");

const MARK = "schedfuzz: ";
const FINISHED = {};
// A program may meet null thousands of times.
Error.stackTraceLimit = 0;

// Before there was a function for this, TurboFan was the only optimizer, and a bit of the status told.
const isOptimized = (() => {
    try {
        return new Function("f", "return %ActiveTierIsTurbofan(f);");
    } catch (unknown) {
        return new Function("f", "return (%GetOptimizationStatus(f) & 16) !== 0;");
    }
})();

let trials = 0;

function trial({script, main, runs}) {
    const answer = {calls: 0, optimized: 0, deoptimized: 0, wrong: null};
    const proven = new Set();
    const checker = (run, digest) => (each) => {
        const before = isOptimized(run);
        let got;
        try {
            got = digest(...each.arguments);
        } catch (error) {
            got = error;
        }
        answer.calls++;
        if (got !== each.digest) {
            answer.wrong = [runs.indexOf(each), String(got)];
            throw FINISHED;
        }
        // Code that deoptimizes is discarded, and no other is compiled before the next call.
        if (before && isOptimized(run)) {
            answer.optimized++;
            if (proven.add(each).size === runs.length) throw FINISHED;
        } else if (before) {
            answer.deoptimized++;
        }
    };
    try {
        // V8 shares code and feedback among equal texts, so each gets a number.
        const text = `${script}\nconst check = arguments[0](run, digest), RUNS = arguments[1];\n${main}\n// ${trials++}`;
        new Function(text)(checker, runs);
    } catch (ending) {
        if (ending !== FINISHED) return {error: String(ending)};
    }
    return answer;
}

fs.writeSync(1, `\n${MARK}ready\n`);
readline.createInterface({input: process.stdin}).on("line", (line) => {
    const request = JSON.parse(line);
    request.flags.forEach(v8.setFlagsFromString);
    const answer = trial(request);
    request.defaults.forEach(v8.setFlagsFromString);
    fs.writeSync(1, `\n${MARK}${JSON.stringify(answer)}\n`);
});
