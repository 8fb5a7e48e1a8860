// The line protocol of `--target run:`, around the engine that runs this file. Put your compiler in place of `compile`.
//
//     schedfuzz fuzz --target "run:node examples/run_js.js" --language js
"use strict";

// A JIT compiles only what is hot, so the inputs are repeated, until a digest changes or the time is up.
const CALLS = 50000;
const MILLISECONDS = 200;

// Only the first answer needs this. Without it, the engine gets none of the last five.
const supports = {
    features: [
        "objects", "allocation", "arrays", "copy", "volatile", "monitors", "exceptions", "checks", "counted", "helpers",
        "wide", "references", "classes", "views", "intrinsics",
    ],
};

const compile = (source) => new Function(`${source}; return digest;`)();

function digests(digest, inputs) {
    const first = inputs.map((row) => digest(...row));
    for (let calls = 0, end = Date.now() + MILLISECONDS; calls < CALLS && Date.now() < end; calls += inputs.length) {
        const again = inputs.map((row) => digest(...row));
        if (again.some((value, row) => value !== first[row])) return again;
    }
    return first;
}

require("readline").createInterface({input: process.stdin}).on("line", (line) => {
    const {source, inputs} = JSON.parse(line);
    try {
        console.log(JSON.stringify({results: digests(compile(source), inputs), supports}));
    } catch (error) {
        console.log(JSON.stringify({error: String(error)}));
    }
});
