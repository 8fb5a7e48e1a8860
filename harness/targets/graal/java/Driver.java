import static java.util.stream.Collectors.toList;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import jdk.vm.ci.code.InstalledCode;
import jdk.vm.ci.hotspot.HotSpotCompilationRequest;
import jdk.vm.ci.hotspot.HotSpotCompilationRequestResult;
import jdk.vm.ci.hotspot.HotSpotJVMCIRuntime;
import jdk.vm.ci.hotspot.HotSpotResolvedJavaMethod;
import org.graalvm.compiler.bytecode.BytecodeStream;
import org.graalvm.compiler.bytecode.Bytecodes;
import org.graalvm.compiler.debug.DebugContext;
import org.graalvm.compiler.debug.DebugDumpHandler;
import org.graalvm.compiler.debug.DebugOptions;
import org.graalvm.compiler.hotspot.CompilationTask;
import org.graalvm.compiler.hotspot.HotSpotCompilationIdentifier;
import org.graalvm.compiler.hotspot.HotSpotGraalCompiler;
import org.graalvm.compiler.hotspot.HotSpotGraalRuntimeProvider;
import org.graalvm.compiler.options.OptionKey;
import org.graalvm.compiler.options.OptionValues;
import org.graalvm.compiler.options.OptionsParser;

/**
 * Compiles methods with Graal on request. Its arguments are a dump filter and the folder for dumps. Where Graal's
 * packages have another prefix, the imports are rewritten before it starts.
 *
 * A request is a line of tab-separated fields, and so is its answer, which starts with MARK because the JVM
 * writes to the same stream.
 */
public final class Driver {
    private static final String MARK = "@schedfuzz";
    /** A failing check discards the code. The inputs after it get new code, but only so often. */
    private static final int COMPILATIONS = 3;
    /** The titles of the graphs that the checks need. */
    private static final Pattern CHECKED =
        Pattern.compile("^(Before \\S+ \\S*IncrementalCanonicalizer|(Before|After) \\S+ \\S*(FloatingRead|Schedule))Phase");

    private final HotSpotJVMCIRuntime runtime = HotSpotJVMCIRuntime.runtime();
    private final HotSpotGraalCompiler graal = (HotSpotGraalCompiler) runtime.getCompiler();
    private final String dumpFilter;
    private final String dumps;

    private static final class NotCompiled extends Exception {
        NotCompiled(String message) {
            super(message);
        }
    }

    private Driver(String dumpFilter, String dumps) {
        this.dumpFilter = dumpFilter;
        this.dumps = dumps;
    }

    /** `off` names the boolean options that are to be false, between spaces. */
    private OptionValues options(boolean isDumping, String off) throws NotCompiled {
        var forced = OptionValues.newOptionMap();
        for (String name : off.isEmpty() ? new String[0] : off.split(" ")) {
            forced.put(optionNamed(name), false);
        }
        forced.put(DebugOptions.Dump, isDumping ? dumpFilter : null);
        forced.put(DebugOptions.DumpPath, dumps);
        forced.put(DebugOptions.MethodFilter, null);
        return new OptionValues(graal.getGraalRuntime().getOptions(), forced);
    }

    private static OptionKey<?> optionNamed(String name) throws NotCompiled {
        for (var descriptors : OptionsParser.getOptionsLoader()) {
            if (descriptors.get(name) != null) {
                return descriptors.get(name).getOptionKey();
            }
        }
        throw new NotCompiled("it has no option " + name);
    }

    public static void main(String[] arguments) throws Exception {
        Driver driver = new Driver(arguments[0], arguments[1]);
        answer("ok", List.of());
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
        if (request.get(0).equals("library")) {
            return library(request.get(1), Integer.parseInt(request.get(2)));
        }
        // With a loader of its own, nothing is left of an earlier request for the same class.
        try (var loader = new URLClassLoader(new URL[] {Path.of(request.get(1)).toUri().toURL()})) {
            Class<?> type = Class.forName(request.get(2), true, loader);
            List<String> inputs = request.subList(4, request.size());
            return request.get(0).equals("run") ? run(type, request.get(3), inputs) : interpret(type, inputs);
        }
    }

    /** How many calls were deoptimized, and then the digest for each input that met Graal's code of `run`. */
    private List<String> run(Class<?> type, String off, List<String> inputs) throws Exception {
        for (Method mayBeInlined : type.getDeclaredMethods()) {
            loadNamedClasses(mayBeInlined);
        }
        Method run = named(type, "run");
        InstalledCode code = compile(run, options(true, off), true);
        List<String> answer = new ArrayList<>();
        int deoptimized = 0;
        for (String input : inputs) {
            if (!code.isValid()) {
                if (deoptimized == COMPILATIONS) {
                    break;
                }
                code = compile(run, options(false, off), true);
            }
            answer.add(digest(type, input));
            deoptimized += code.isValid() ? 0 : 1;
        }
        answer.add(0, String.valueOf(deoptimized));
        return answer;
    }

    private static List<String> interpret(Class<?> type, List<String> inputs) throws Exception {
        List<String> answer = new ArrayList<>();
        for (String input : inputs) {
            answer.add(digest(type, input));
        }
        return answer;
    }

    private static String digest(Class<?> type, String input) throws Exception {
        Object[] arguments = Arrays.stream(input.split(" ")).filter(s -> !s.isEmpty()).map(Integer::valueOf).toArray();
        try {
            return named(type, "digest").invoke(null, arguments).toString();
        } catch (InvocationTargetException thrown) {
            return thrown.getCause().getClass().getName();
        }
    }

    /** Dumps up to `limit` methods of a library class, without running them, and names them. */
    private List<String> library(String className, int limit) throws Exception {
        Method[] methods = Class.forName(className).getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::toString));
        List<String> compiled = new ArrayList<>();
        for (Method method : methods) {
            // Shorter methods are mostly accessors and delegates, with nothing to schedule.
            if (compiled.size() < limit && resolved(method).getCodeSize() >= 40) {
                loadNamedClasses(method);
                compile(method, options(true, ""), false);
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

    /** With `takesCalls`, the JVM sends each call of the method to this code for as long as it is valid. */
    private InstalledCode compile(Method method, OptionValues options, boolean takesCalls) throws Exception {
        var request = new HotSpotCompilationRequest(resolved(method), HotSpotGraalCompiler.INVOCATION_ENTRY_BCI, 0L);
        boolean useProfiles = false;
        var constructor = Arrays.stream(CompilationTask.class.getConstructors())
            .min(Comparator.comparing(each -> each.getParameterCount())).get();
        CompilationTask task;
        HotSpotCompilationRequestResult result;
        // OpenJDK 11 gives the options to the task, and GraalVM to its debug context.
        if (List.of(constructor.getParameterTypes()).contains(OptionValues.class)) {
            task = (CompilationTask) constructor.newInstance(runtime, graal, request, useProfiles, takesCalls, options);
            result = (HotSpotCompilationRequestResult) CompilationTask.class.getMethod("runCompilation").invoke(task);
        } else {
            task = (CompilationTask) constructor.newInstance(runtime, graal, request, useProfiles, takesCalls);
            var id = new HotSpotCompilationIdentifier(request);
            var factories = graal.getDebugHandlersFactories().stream().map(Driver::sparingFactory).collect(toList());
            Object[] arguments = {options, id, request.getMethod(), factories, System.out};
            Method open = named(HotSpotGraalRuntimeProvider.class, "openDebugContext");
            try (var debug = (DebugContext) open.invoke(graal.getGraalRuntime(), arguments)) {
                result = task.runCompilation(debug);
            }
        }
        if (task.getInstalledCode() == null) {
            throw new NotCompiled(result == null ? "no code was made" : result.getFailureMessage());
        }
        return task.getInstalledCode();
    }

    /**
     * At level 4, GraalVM dumps the whole graph after each small change too. This factory's handlers leave that out.
     * Its interface has another name on Graal's main line, so it is not named here.
     */
    private static Object sparingFactory(Object factory) {
        return proxy(factory.getClass().getInterfaces(), (proxy, method, arguments) -> {
            Object made = method.invoke(factory, arguments);
            return made instanceof List ? ((List<?>) made).stream().map(Driver::sparing).collect(toList()) : made;
        });
    }

    private static Object sparing(Object handler) {
        InvocationHandler filter = (proxy, method, arguments) -> {
            if (method.getName().equals("dump")) {
                int last = arguments.length - 1;
                if (!CHECKED.matcher(String.format((String) arguments[last - 1], (Object[]) arguments[last])).find()) {
                    return null;
                }
            }
            return method.invoke(handler, arguments);
        };
        return handler instanceof DebugDumpHandler ? proxy(new Class<?>[] {DebugDumpHandler.class}, filter) : handler;
    }

    private static Object proxy(Class<?>[] interfaces, InvocationHandler handler) {
        return Proxy.newProxyInstance(Driver.class.getClassLoader(), interfaces, handler);
    }

    /** Graal compiles whatever follows an unresolved class to a deoptimization. */
    private void loadNamedClasses(Method user) {
        HotSpotResolvedJavaMethod method = resolved(user);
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
