import java.io.File;
import java.lang.reflect.Method;
import java.util.List;

/**
 * Has Flight Recorder write the event `jdk.CompilerPhase`, and no other, to a file that is read while the JVM runs.
 *
 * It calls the recorder's native methods. The public interface takes half a second to start, and flushes once a second.
 */
public final class PhaseRecorder {
    private static final String INTERNAL = "jdk.jfr.internal.";

    private final Method flush;

    PhaseRecorder(long eventType, String path) throws Exception {
        File file = new File(path).getAbsoluteFile();
        file.delete();
        file.createNewFile();
        Class<?> jvm = Class.forName(INTERNAL + "JVM");
        Method create = jvm.getDeclaredMethod("createJFR", boolean.class);
        create.setAccessible(true);
        create.invoke(null, false);
        jvm.getMethod("setEnabled", long.class, boolean.class).invoke(null, eventType, true);
        // The recorder must have a description of its events to copy into the file. Nobody reads it.
        jvm.getMethod("storeMetadataDescriptor", byte[].class).invoke(null, new byte[1]);
        jvm.getMethod("setOutput", String.class).invoke(null, file.getPath());
        jvm.getMethod("beginRecording").invoke(null);
        flush = jvm.getMethod("flush");
        flush();
    }

    void flush() throws Exception {
        flush.invoke(null);
    }

    /** Prints the number of the event's type, if this JVM can record it. */
    public static void main(String[] arguments) throws Exception {
        for (Object type : (List<?>) Class.forName(INTERNAL + "MetadataLoader").getMethod("createTypes").invoke(null)) {
            if (type.getClass().getMethod("getName").invoke(type).equals("jdk.CompilerPhase")) {
                long number = (Long) type.getClass().getMethod("getId").invoke(type);
                new PhaseRecorder(number, arguments[0]);
                System.out.println("event type " + number);
            }
        }
        Runtime.getRuntime().halt(0);
    }
}
