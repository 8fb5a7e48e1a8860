import java.lang.reflect.Executable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import jdk.test.whitebox.WhiteBox;

/**
 * The profiles of the library methods that C2 inlines into a program, which all trials share.
 * A trap in one of them stays on record, and C2 then gives up that speculation or intrinsic in every later program.
 */
final class LibraryProfiles {
    private static final String[] CLASSES = {
        "java.util.Arrays", "java.util.Objects", "jdk.internal.util.ArraysSupport", "jdk.internal.util.Preconditions",
        "java.lang.String", "java.lang.StringLatin1", "java.lang.StringUTF16", "java.lang.StringCoding",
    };
    private static final String[] VIEWS = {"Shorts", "Chars", "Ints", "Longs", "Floats", "Doubles"};

    private final WhiteBox vm;
    private final Executable[] methods;

    LibraryProfiles(WhiteBox vm) throws ClassNotFoundException {
        this.vm = vm;
        List<Executable> found = new ArrayList<>();
        for (String name : CLASSES) {
            addMethods(name, found);
        }
        for (String type : VIEWS) {
            addMethods("java.lang.invoke.VarHandleByteArrayAs" + type + "$ArrayHandle", found);
        }
        methods = found.toArray(new Executable[0]);
    }

    private static void addMethods(String name, List<Executable> found) throws ClassNotFoundException {
        Class<?> type = Class.forName(name, false, null);
        Collections.addAll(found, type.getDeclaredMethods());
        Collections.addAll(found, type.getDeclaredConstructors());
    }

    void clear() {
        for (Executable method : methods) {
            vm.clearMethodState0(method);
        }
    }
}
