import java.io.FileInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/**
 * Follows the JVM's own log, which is the one place where every release from 11 on reports every deoptimization.
 * The JVM flushes each event before the thread that caused it goes on.
 */
final class VmLog {
    private static final String SKIPPED = "COMPILE SKIPPED: ";

    private final FileInputStream file;

    /** Whether compiled code gave way to the interpreter, in what was last read. */
    boolean deoptimized;
    /** Whether C2 installed code for a loop that was running, with no deoptimization after that. */
    boolean replacedOnStack;
    /** Why C2 gave up on a compilation, or null. */
    String bailout;

    VmLog(String path) throws IOException {
        file = new FileInputStream(path);
    }

    /** Reads what has been logged since the last time. */
    void read() throws IOException {
        deoptimized = replacedOnStack = false;
        bailout = null;
        int length = file.available();
        if (length == 0) {
            return;
        }
        byte[] bytes = new byte[length];
        file.readNBytes(bytes, 0, length);
        String text = new String(bytes, StandardCharsets.ISO_8859_1);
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
