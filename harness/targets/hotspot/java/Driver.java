import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import jdk.test.whitebox.WhiteBox;

/**
 * Calls a class's `digest` as the `main` of its exported form would, and watches whether C2's code for `run` runs.
 * It never asks for a compilation: the JVM's flags bring that about, so that the exported class meets the same ones.
 *
 * Its arguments are the JVM's log and, if C2's phases are to be recorded, those of a `PhaseRecorder`. A request and its
 * answer are a line each, of fields joined by tabs; driver.py describes them. All of this is interpreted, so it keeps
 * clear of streams, lambdas and patterns.
 */
public final class Driver {
    private static final String MARK = "\n@schedfuzz\t";
    private static final int C2_LEVEL = 4;

    private final WhiteBox vm = new WhiteBox();
    private final Flags flags = new Flags(vm);
    private final LibraryProfiles library = new LibraryProfiles(vm);
    private final VmLog log;
    private final PhaseRecorder phases;

    private Driver(String[] arguments) throws Exception {
        for (int i = 0; i < CaseZero.CALLS; i++) {
            CaseZero.run();
        }
        phases = arguments.length > 1 ? new PhaseRecorder(Long.parseLong(arguments[1]), arguments[2]) : null;
        log = new VmLog(arguments[0], vm);
        // The proof that C2's code ran needs this, whatever the user's options say.
        vm.setBooleanVMFlag("LogCompilation", true);
    }

    public static void main(String[] arguments) throws Exception {
        Driver driver = new Driver(arguments);
        System.out.print(MARK + "ready\n");
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            System.out.print(MARK + driver.serve(line.split("\t", -1)) + "\n");
        }
    }

    private String serve(String[] request) throws Exception {
        try {
            String[] settings = words(request[2]);
            for (int i = 0; i < settings.length; i += 2) {
                if (!flags.set(settings[i], Long.parseLong(settings[i + 1]))) {
                    return "refused\t" + settings[i] + "=" + settings[i + 1];
                }
            }
            library.clear();
            Class<?> type = Class.forName(request[1], true, new Loader(new File(request[0])));
            Object[][] inputs = new Object[request.length - 5][];
            for (int i = 0; i < inputs.length; i++) {
                inputs[i] = numbers(request[5 + i]);
            }
            Integer[] plan = numbers(request[3]);
            return new Trial(type, inputs, numbers(request[4])).run(plan[0], plan[1], plan[2], plan[3]);
        } catch (VmLog.Stopped stopped) {
            return "unlogged";
        } finally {
            flags.restore();
        }
    }

    private static String[] words(String field) {
        return field.isEmpty() ? new String[0] : field.split(" ");
    }

    private static Integer[] numbers(String field) {
        String[] words = words(field);
        Integer[] numbers = new Integer[words.length];
        for (int i = 0; i < words.length; i++) {
            numbers[i] = Integer.valueOf(words[i]);
        }
        return numbers;
    }

    /** The calls of one class. */
    private final class Trial {
        private final Object[][] inputs;
        private final Integer[] expected;
        private final Field collections;
        private Method digest, run;
        private int calls, entered, replaced, deoptimized;
        private String bailout = "";
        private String wrong;

        Trial(Class<?> type, Object[][] inputs, Integer[] expected) throws NoSuchFieldException {
            this.inputs = inputs;
            this.expected = expected;
            for (Method method : type.getDeclaredMethods()) {
                if (method.getName().equals("digest")) digest = method;
                if (method.getName().equals("run")) run = method;
            }
            digest.setAccessible(true);
            collections = type.getDeclaredField("collections");
            collections.setAccessible(true);
        }

        /** Warms up on the first inputs, then takes the others in turn until C2's code has met each of them. */
        String run(int warming, int warmRounds, int rounds, int collectionsInARun) throws Exception {
            for (int i = 0; i < warming * warmRounds && wrong == null; i++) {
                call(i % warming);
            }
            boolean[] met = new boolean[inputs.length];
            int count = inputs.length - warming, unmet = count;
            for (int i = 0, end = count * rounds; i < end && wrong == null; i++) {
                int input = warming + i % count;
                if (collectionsInARun > 0) {
                    // They are costly, and so are left out where `run` is likely to be interpreted.
                    collections.setInt(null, i < count || isCompiled() ? collectionsInARun : 0);
                }
                if (call(input) && !met[input]) {
                    met[input] = true;
                    unmet--;
                }
                if (replaced > 0) {
                    // Nothing tells of a later entry into the same loop's code, so each input gets one more call.
                    end = Math.min(end, i + 1 + count);
                }
                if (unmet == 0 && entered + replaced > 0 || !bailout.isEmpty() && i >= count) {
                    break;
                }
            }
            log.endTrial();
            if (phases != null) phases.flush();
            String counts = calls + " " + entered + " " + replaced + " " + deoptimized;
            return "ran\t" + counts + "\t" + bailout + (wrong == null ? "" : "\t" + wrong);
        }

        private boolean isCompiled() {
            return vm.getMethodCompilationLevel0(run, false) == C2_LEVEL;
        }

        /** Returns whether C2's code had a part in the call. */
        private boolean call(int input) throws Exception {
            boolean compiled = isCompiled();
            Object got;
            try {
                got = digest.invoke(null, inputs[input]);
            } catch (InvocationTargetException thrown) {
                got = thrown.getCause().getClass().getName();
            }
            calls++;
            log.endCall(compiled);
            if (compiled && !log.deoptimized) entered++;
            if (log.replacedOnStack) replaced++;
            if (log.deoptimized) deoptimized++;
            if (log.bailout != null) bailout = log.bailout.replace('\t', ' ');
            if (!got.equals(expected[input])) wrong = input + "\t" + got;
            return compiled || log.replacedOnStack || log.deoptimized;
        }
    }

    /** Each trial loads its class anew, so that no profile, trap or code is left from an earlier one. */
    private static final class Loader extends ClassLoader {
        private final File folder;

        Loader(File folder) {
            super(null);
            this.folder = folder;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.startsWith("java.") || name.startsWith("jdk.") || name.startsWith("sun.")) {
                return Class.forName(name, false, null);
            }
            try (var file = new FileInputStream(new File(folder, name + ".class"))) {
                byte[] bytes = new byte[file.available()];
                file.readNBytes(bytes, 0, bytes.length);
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException missing) {
                throw new ClassNotFoundException(name, missing);
            }
        }
    }
}

/** Its compilation waits until C2 has made its stubs and its types, which must see the flags of the JVM's start. */
final class CaseZero {
    static final int CALLS = 200;
    private static int calls;

    static void run() {
        calls++;
    }
}
