import java.io.FileInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import jdk.test.whitebox.WhiteBox;

/**
 * Follows the JVM's own log, which is the one place where every release from 11 on reports every deoptimization.
 * The JVM flushes the log only after a line of console text, so each read has it print one first.
 */
final class VmLog {
    private static final String SKIPPED = "COMPILE SKIPPED: ";
    private static final String FLUSHED = "Minimum heap";

    /** The line that was printed did not arrive. The disk is full, or the file has reached its limit. */
    static final class Stopped extends IOException {
    }

    private final FileInputStream file;
    private final WhiteBox vm;
    /** Whether nothing has been compiled since the last trial, so that there is no code to deoptimize. */
    private boolean isQuiet = true;

    /** Whether compiled code gave way to the interpreter, in what was last read. */
    boolean deoptimized;
    /** Whether C2 installed code for a loop that was running, with no deoptimization after that. */
    boolean replacedOnStack;
    /** Why C2 gave up on a compilation, or null. */
    String bailout;

    VmLog(String path, WhiteBox vm) throws IOException {
        file = new FileInputStream(path);
        this.vm = vm;
        endTrial();
    }

    /** Reads what a call has logged. A compilation announces itself in a line of console text. */
    void endCall(boolean wasCompiled) throws IOException {
        isQuiet = isQuiet && !wasCompiled && file.available() == 0;
        if (!isQuiet) {
            read();
        }
    }

    /** Makes sure that a quiet log has not stopped. */
    void endTrial() throws IOException {
        if (isQuiet) {
            read();
        }
        isQuiet = true;
        deoptimized = replacedOnStack = false;
        bailout = null;
    }

    private void read() throws IOException {
        deoptimized = replacedOnStack = false;
        bailout = null;
        vm.printHeapSizes();
        byte[] bytes = new byte[file.available()];
        file.readNBytes(bytes, 0, bytes.length);
        String text = new String(bytes, StandardCharsets.ISO_8859_1);
        if (!text.contains(FLUSHED)) {
            throw new Stopped();
        }
        for (int start = 0, end; (end = text.indexOf('\n', start)) >= 0; start = end + 1) {
            if (text.startsWith("<uncommon_trap ", start) || text.startsWith("<deoptimized ", start)) {
                deoptimized = true;
                replacedOnStack = false;
            } else if (text.startsWith("<nmethod ", start)) {
                String line = text.substring(start, end);
                replacedOnStack |= line.contains("compile_kind='osr' compiler='c2'") && line.contains(" run (");
            }
        }
        int skipped = text.indexOf(SKIPPED);
        if (skipped >= 0) {
            bailout = text.substring(skipped + SKIPPED.length()).lines().findFirst().orElse("");
        }
    }
}
