/*
 * @test
 * @summary C2 wrong result, found and reduced by schedfuzz: run(2) must leave a = 4137, but leaves a =
 *          0.
 * @run main/othervm -Xcomp -XX:CompileCommand=compileonly,Reproducer::run Reproducer
 */

// Seen on OpenJDK 64-Bit Server VM 21.0.10-internal-adhoc.conda.src, amd64:
//
//     cp THIS_FILE.java Reproducer.java && javac Reproducer.java
//     java -Xcomp -XX:CompileCommand=compileonly,Reproducer::run Reproducer
//
// With -Xint it passes.
public class Reproducer {
    static int a;
    static final short[] shorts0 = new short[8];

    static int run(int p0) {
        int x = shorts0[0];
        for (int i = 0; i < 2; i++) {
            shorts0[i] = (short) 0;
        }
        a = shorts0[p0] & x;
        return 0;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 12; round++) {
            reset();
            run(2);
            check("run(2): a", a, 4137);
        }
    }

    static void reset() {
        a = 970;
        reset_shorts(shorts0, 12345);
    }

    static void reset_shorts(short[] the_shorts, int amount) {
        for (int index = 0; index < the_shorts.length; index++) {
            the_shorts[index] = (short) (amount + (12345 * index));
        }
    }

    static void check(String what, int actual, int expected) {
        if (actual != expected) {
            throw new RuntimeException(what + " = " + actual + ", expected " + expected);
        }
    }
}
