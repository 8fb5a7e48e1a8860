// C2 wrong result: digest() must leave result = 5065, but leaves result = 4159.
// Seen on OpenJDK 64-Bit Server VM 21.0.10-internal-adhoc.conda.src, amd64. Found and reduced by schedfuzz.
//
//     javac -d . THIS_FILE.java
//     java -Xcomp -XX:-TieredCompilation -Xmx256m -XX:+UnlockDiagnosticVMOptions -XX:+UseG1GC \
//         -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Reproducer::run*' \
//         '-XX:CompileCommand=dontinline,Reproducer::call*' -XX:LoopStripMiningIter=2 -XX:+StressGCM -XX:StressSeed=1 \
//         Reproducer
//
// `java -Xint Reproducer` passes. A wrong result exits with 1.
final class Reproducer {
    static int a;

    static int run() {
        int x = 0;
        int i = 0;
        int y = 0;
        x = a;
        for (i = 0; i < 91; i++) {
            a = i;
            y = y + i;
        }
        return x + y;
    }

    // The rest starts each run from fresh memory, and folds all that it can see of the run into a digest.

    static int trace, outcome, thrown, calls;

    static int digest() {
        reset();
        outcome = run();
        fold(outcome);
        fold(thrown);
        fold(calls);
        foldMemory(1048576);
        return trace;
    }

    static void reset() {
        trace = thrown = calls = 0;
        a = 970;
    }

    static void fold(int value) {
        trace = trace * 31 + value;
    }

    static void foldMemory(int limit) {
        fold(a);
    }

    public static void main(String[] arguments) {
        boolean show = arguments.length == 1 && arguments[0].equals("show");
        for (int round = 0; round < 2; round++) {
            check("digest()", digest(), 150891505, show);
            if (show) return;
        }
        System.out.println("All results are right.");
    }

    static void check(String call, int got, int expected, boolean show) {
        if (show) System.out.println("shown: " + call + " is " + got + ": " + state());
        if (got != expected) {
            System.out.println("WRONG: " + call + " must be " + expected + ", but is " + got + ": " + state());
            System.exit(1);
        }
    }

    static String state() {
        StringBuilder text = new StringBuilder(thrown == 0 ? "result = " : "thrown = ").append(outcome);
        text.append("; a = ").append(a);
        return text.toString();
    }
}
