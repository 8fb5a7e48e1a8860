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
 * Keeps javac warm. A request is a line that names a folder of sources, inside the folder that is this program's
 * argument. The answer is "ok", then the name and the first error of each file that javac rejects, all joined by tabs.
 */
public final class Javac {
    private static final String MARK = "\n@schedfuzz\t";
    private static final List<String> OPTIONS = List.of("-proc:none", "-Xlint:none", "-XDstringConcat=inline");

    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);

    public static void main(String[] arguments) throws IOException {
        Javac javac = new Javac();
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            var answer = new StringBuilder("ok");
            if (!line.isEmpty()) {
                javac.compile(new File(arguments[0], line)).forEach(
                    (name, error) -> answer.append('\t').append(name).append('\t').append(error));
            }
            System.out.println(MARK + answer);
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
                if (diagnostic.getKind() == Diagnostic.Kind.ERROR && diagnostic.getSource() != null) {
                    String message = diagnostic.getMessage(Locale.ROOT).replaceAll("\\s+", " ");
                    errors.putIfAbsent(new File(diagnostic.getSource().getName()).getName(), message);
                }
            }
            if (!sources.removeIf(source -> errors.containsKey(source.getName()))) {
                throw new IOException("javac failed, and blames no file: " + diagnostics.getDiagnostics());
            }
        }
        return errors;
    }
}
