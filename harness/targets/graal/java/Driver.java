import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import javax.tools.ToolProvider;
import jdk.vm.ci.code.InstalledCode;
import jdk.vm.ci.code.InvalidInstalledCodeException;
import jdk.vm.ci.hotspot.HotSpotCompilationRequest;
import jdk.vm.ci.hotspot.HotSpotJVMCIRuntime;
import jdk.vm.ci.hotspot.HotSpotResolvedJavaMethod;
import org.graalvm.compiler.bytecode.BytecodeStream;
import org.graalvm.compiler.bytecode.Bytecodes;
import org.graalvm.compiler.core.CompilationWrapper.ExceptionAction;
import org.graalvm.compiler.core.GraalCompilerOptions;
import org.graalvm.compiler.debug.DebugOptions;
import org.graalvm.compiler.hotspot.CompilationTask;
import org.graalvm.compiler.hotspot.HotSpotGraalCompiler;
import org.graalvm.compiler.hotspot.HotSpotGraalOptionValues;
import org.graalvm.compiler.options.OptionValues;

/**
 * Compiles methods with Graal on request. Its arguments are a work folder and a dump filter.
 *
 * A request is a line of tab-separated fields, and so is its answer, which starts with MARK because the JVM
 * writes to the same stream. The folders that requests name lie in the work folder.
 */
public final class Driver {
    private static final String MARK = "@schedfuzz";

    private final HotSpotJVMCIRuntime runtime = HotSpotJVMCIRuntime.runtime();
    private final HotSpotGraalCompiler graal = (HotSpotGraalCompiler) runtime.getCompiler();
    private final Path work;
    private final String dumpFilter;
    private URLClassLoader batch;

    private static final class NotCompiled extends Exception {
        NotCompiled(String message) {
            super(message);
        }
    }

    private Driver(Path work, String dumpFilter) {
        this.work = work;
        this.dumpFilter = dumpFilter;
    }

    public static void main(String[] arguments) throws Exception {
        Driver driver = new Driver(Path.of(arguments[0]), arguments[1]);
        answer("ok", List.of(System.getProperty("java.version")));
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            try {
                answer("ok", driver.serve(List.of(line.split("\t", -1))));
            } catch (NotCompiled failure) {
                answer("failed", List.of(String.valueOf(failure.getMessage())));
            }
        }
    }

    private static void answer(String status, List<String> fields) {
        var line = new StringBuilder("\n").append(MARK).append('\t').append(status);
        for (String field : fields) {
            line.append('\t').append(field.replaceAll("\\s+", " "));
        }
        System.out.println(line);
        System.out.flush();
    }

    private List<String> serve(List<String> request) throws Exception {
        switch (request.get(0)) {
            case "load":
                return load(work.resolve(request.get(1)));
            case "run":
                return run(request.get(1), request.get(2), request.subList(3, request.size()));
            case "library":
                return library(request.get(1), request.get(2), Integer.parseInt(request.get(3)));
            default:
                throw new IllegalArgumentException("unknown request " + request.get(0));
        }
    }

    /** Compiles a folder's Batch.java to bytecode, and makes its classes the ones that `run` finds. */
    private List<String> load(Path folder) throws Exception {
        var messages = new ByteArrayOutputStream();
        String[] options = {
            "-proc:none", "-XDstringConcat=inline", "-cp", folder.toString(), folder.resolve("Batch.java").toString()
        };
        if (ToolProvider.getSystemJavaCompiler().run(null, messages, messages, options) != 0) {
            throw new NotCompiled(messages.toString());
        }
        if (batch != null) {
            batch.close();
        }
        batch = new URLClassLoader(new URL[] {folder.toUri().toURL()});
        return List.of();
    }

    /** The outcome of Graal's code for each list of arguments, until the JVM discards that code. */
    private List<String> run(String className, String dumps, List<String> argumentLists) throws Exception {
        Class<?> type = Class.forName(className, true, batch);
        InstalledCode code = compile(named(type, "run"), dumps);
        Method reset = named(type, "reset");
        Method outcome = named(type, "outcome");
        List<String> outcomes = new ArrayList<>();
        for (String listed : argumentLists) {
            Object[] arguments = Arrays.stream(listed.split(" ")).filter(s -> !s.isEmpty()).map(Integer::valueOf).toArray();
            reset.invoke(null);
            try {
                outcomes.add((String) outcome.invoke(null, code.executeVarargs(arguments)));
            } catch (InvalidInstalledCodeException discarded) {
                break;
            } catch (RuntimeException thrown) {
                outcomes.add(thrown.toString());
            }
        }
        return outcomes;
    }

    /** Dumps up to `limit` methods of a library class, without running them, and names them. */
    private List<String> library(String className, String dumps, int limit) throws Exception {
        Method[] methods = Class.forName(className).getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::toString));
        List<String> compiled = new ArrayList<>();
        for (Method method : methods) {
            // Shorter methods are mostly accessors and delegates, with nothing to schedule.
            if (compiled.size() < limit && resolved(method).getCodeSize() >= 40) {
                compile(method, dumps);
                compiled.add(method.toString());
            }
        }
        return compiled;
    }

    private static Method named(Class<?> type, String name) {
        Method method = Arrays.stream(type.getDeclaredMethods()).filter(m -> m.getName().equals(name)).findAny().get();
        method.setAccessible(true);
        return method;
    }

    private HotSpotResolvedJavaMethod resolved(Method method) {
        return (HotSpotResolvedJavaMethod) runtime.getHostJVMCIBackend().getMetaAccess().lookupJavaMethod(method);
    }

    private InstalledCode compile(Method method, String dumps) throws NotCompiled {
        HotSpotResolvedJavaMethod target = resolved(method);
        loadNamedClasses(target);
        var forced = OptionValues.newOptionMap();
        forced.put(DebugOptions.Dump, dumpFilter);
        forced.put(DebugOptions.DumpPath, work.resolve(dumps).toString());
        forced.put(DebugOptions.MethodFilter, null);
        forced.put(DebugOptions.PrintGraph, true);
        forced.put(DebugOptions.PrintGraphFile, true);
        forced.put(DebugOptions.PrintBackendCFG, false);
        forced.put(DebugOptions.ShowDumpFiles, false);
        forced.put(GraalCompilerOptions.CompilationFailureAction, ExceptionAction.Silent);
        forced.put(GraalCompilerOptions.CompilationBailoutAction, ExceptionAction.Silent);
        var options = new OptionValues(HotSpotGraalOptionValues.HOTSPOT_OPTIONS, forced);
        var request = new HotSpotCompilationRequest(target, HotSpotGraalCompiler.INVOCATION_ENTRY_BCI, 0L);
        boolean useProfiles = false;
        boolean replaceInterpreter = false;
        var task = new CompilationTask(runtime, graal, request, useProfiles, replaceInterpreter, options);
        var result = task.runCompilation();
        if (task.getInstalledCode() == null) {
            throw new NotCompiled(result == null ? "no code was made" : result.getFailureMessage());
        }
        return task.getInstalledCode();
    }

    /** Graal compiles whatever follows an unresolved class to a deoptimization. */
    private static void loadNamedClasses(HotSpotResolvedJavaMethod method) {
        for (var code = new BytecodeStream(method.getCode()); code.currentBC() != Bytecodes.END; code.next()) {
            int op = code.currentBC();
            boolean namesMember = op >= Bytecodes.GETSTATIC && op <= Bytecodes.INVOKEINTERFACE;
            boolean makesObject = op == Bytecodes.NEW || op == Bytecodes.ANEWARRAY || op == Bytecodes.MULTIANEWARRAY;
            if (namesMember || makesObject || op == Bytecodes.CHECKCAST || op == Bytecodes.INSTANCEOF) {
                method.getConstantPool().loadReferencedType(code.readCPI(), op);
            }
        }
    }
}
