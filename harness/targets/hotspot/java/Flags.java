import java.util.ArrayDeque;
import java.util.Deque;
import jdk.test.whitebox.WhiteBox;

/** Changes the running JVM's flags, and puts them back. A boolean is 0 or 1. */
final class Flags {
    private final WhiteBox vm;
    private final Deque<String> names = new ArrayDeque<>();
    private final Deque<Long> oldValues = new ArrayDeque<>();

    Flags(WhiteBox vm) {
        this.vm = vm;
    }

    /** Returns whether the JVM took the value. */
    boolean set(String name, long value) {
        Long old = get(name);
        if (old == null) {
            return false;
        }
        names.push(name);
        oldValues.push(old);
        put(name, value);
        return get(name) == value;
    }

    /** Last first, since one flag can limit the range of another. */
    void restore() {
        while (!names.isEmpty()) {
            put(names.pop(), oldValues.pop());
        }
    }

    private Long get(String name) {
        Boolean truth = vm.getBooleanVMFlag(name);
        if (truth != null) {
            return truth ? 1L : 0L;
        }
        Long number = vm.getIntxVMFlag(name);
        if (number == null) number = vm.getUintxVMFlag(name);
        if (number == null) number = vm.getIntVMFlag(name);
        if (number == null) number = vm.getUintVMFlag(name);
        return number;
    }

    /** A flag's type differs between releases. Only the setter of its type has any effect. */
    private void put(String name, long value) {
        vm.setBooleanVMFlag(name, value != 0);
        vm.setIntxVMFlag(name, value);
        vm.setUintxVMFlag(name, value);
        vm.setIntVMFlag(name, value);
        vm.setUintVMFlag(name, value);
    }
}
