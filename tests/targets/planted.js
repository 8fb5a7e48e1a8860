// A fault for `node --require`: Math.imul goes wrong in the way that PLANTED names, where TurboFan has inlined it.
const {imul} = Math;
const fault = process.env.PLANTED;
Math.imul = function (x, y) {
    if (%IsBeingInterpreted()) return imul(x, y);
    if (fault === "crash") process.kill(process.pid, "SIGSEGV");
    if (fault === "deoptimization") return %DeoptimizeNow(), imul(x, y);
    if (fault === "throws") throw new Error("planted");
    while (fault === "hang");
    return imul(x, y) ^ (fault === "wrong");
};
