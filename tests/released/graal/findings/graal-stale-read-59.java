// Written by schedfuzz from this program:
//
//     x = @a guard (p0 < 0);
//     x = @a;
//     @a = 0;
//     return x;
//
// It exits with 1 if a run differs from the program's meaning. To have OpenJDK 11's Graal compile `run`, add
// the options of the compiler under test to:
//
//     java -XX:+UnlockExperimentalVMOptions -XX:+UseJVMCICompiler -XX:-TieredCompilation -Xcomp \
//         -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Reproducer::run \
//         -Dgraal.Inline=false -Dgraal.InlineDuringParsing=false -Dgraal.OptReadElimination=false \
//         -Dgraal.PartialEscapeAnalysis=false -Dgraal.LoopPeeling=false -Dgraal.LoopUnswitch=false \
//         -Dgraal.FullUnroll=false -Dgraal.PartialUnroll=false -Dgraal.RemoveNeverExecutedCode=false \
//         -Dgraal.PrintGraphFile=true -Dgraal.PrintBackendCFG=false -Dgraal.DumpPath=dumps \
//         -Dgraal.Dump=SchedulePhase:3,FloatingReadPhase:4 THIS_FILE.java
//
// A fault that changes none of these runs still shows in `schedfuzz check dumps`.
final class Reproducer {
    static final int[] array_a = new int[8];
    static int calls, trace;

    static int run(int p0) {
        int local_x = 0;
        local_x = array_a[0 & 7 | (p0 < 0 ? 0 : -1)];
        local_x = array_a[0];
        array_a[0] = 0;
        return local_x;
    }

    static int[] memory() {
        return new int[] {array_a[0], array_a[1], array_a[2], array_a[3], array_a[4], array_a[5], array_a[6], array_a[7]};
    }

    static void reset() {
        calls = trace = 0;
        array_a[0] = 970;
        array_a[1] = 971;
        array_a[2] = 972;
        array_a[3] = 973;
        array_a[4] = 974;
        array_a[5] = 975;
        array_a[6] = 976;
        array_a[7] = 977;
    }

    static String outcome(int result) {
        return "result " + result + ", trace " + trace + ", memory " + java.util.Arrays.toString(memory());
    }

    static int wrong;

    static void expect(String call, int result, String expected) {
        if (!outcome(result).equals(expected)) {
            wrong++;
            System.out.println(call + " must give " + expected + "\n    but gave " + outcome(result));
        }
        reset();
    }

    public static void main(String[] arguments) {
        reset();
        expect("run(-1)", run(-1), "result 970, trace 0, memory [0, 971, 972, 973, 974, 975, 976, 977]");
        System.out.println(wrong + " of 1 runs are wrong");
        System.exit(wrong == 0 ? 0 : 1);
    }
}
