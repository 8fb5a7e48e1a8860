// The line protocol of `--target run:`, around node's own engine. Put your compiler in place of `compile`.
//
//     schedfuzz fuzz --target "run:node examples/run_js.js" --language js
"use strict";

const compile = (source) => new Function(`${source}; return digest;`)();

require("readline").createInterface({input: process.stdin}).on("line", (line) => {
    const {source, inputs} = JSON.parse(line);
    try {
        const digest = compile(source);
        console.log(JSON.stringify({results: inputs.map((row) => digest(...row))}));
    } catch (error) {
        console.log(JSON.stringify({error: String(error)}));
    }
});
