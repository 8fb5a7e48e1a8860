import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/**
 * Keeps javac warm. A request is a line that names a folder of sources. The answer is "ok", then the name and the
 * first error of each file that javac rejects, all joined by tabs. If a class cannot be written, it is "unwritten".
 */
public final class Javac {
    private static final String MARK = "\n@schedfuzz\t";
    private static final List<String> OPTIONS = List.of("-proc:none", "-Xlint:none", "-XDstringConcat=inline");

    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);

    public static void main(String[] arguments) throws IOException {
        Javac javac = new Javac();
        System.out.println(MARK + "ready");
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            var answer = new StringBuilder();
            try {
                javac.compile(new File(line)).forEach(
                    (name, error) -> answer.append('\t').append(name).append('\t').append(error));
                System.out.println(MARK + "ok" + answer);
            } catch (IOException full) {
                System.out.println(MARK + "unwritten");
            }
        }
    }

    /** One error stops javac from writing any class, so it goes again without the files at fault. */
    private Map<String, String> compile(File folder) throws IOException {
        files.setLocation(StandardLocation.CLASS_PATH, List.of());
        files.setLocation(StandardLocation.CLASS_OUTPUT, List.of(folder));
        List<File> sources = new ArrayList<>(List.of(folder.listFiles((parent, name) -> name.endsWith(".java"))));
        Map<String, String> errors = new TreeMap<>();
        while (!sources.isEmpty()) {
            var diagnostics = new DiagnosticCollector<JavaFileObject>();
            var units = files.getJavaFileObjectsFromFiles(sources);
            if (compiler.getTask(Writer.nullWriter(), files, diagnostics, OPTIONS, null, units).call()) {
                break;
            }
            for (var diagnostic : diagnostics.getDiagnostics()) {
                if (diagnostic.getCode().endsWith("cant.write")) {
                    throw new IOException(diagnostic.toString());
                }
                if (diagnostic.getKind() == Diagnostic.Kind.ERROR && diagnostic.getSource() != null) {
                    String message = diagnostic.getMessage(Locale.ROOT).replaceAll("\\s+", " ");
                    errors.putIfAbsent(new File(diagnostic.getSource().getName()).getName(), message);
                }
            }
            if (!sources.removeIf(source -> errors.containsKey(source.getName()))) {
                throw new IllegalStateException("javac failed, and blames no file: " + diagnostics.getDiagnostics());
            }
        }
        return errors;
    }
}
