import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import jdk.test.whitebox.WhiteBox;

/** Changes the running JVM's flags, and puts them back. A boolean is 0 or 1. */
final class Flags {
    /** A flag's type differs between releases, and only the getter and the setter of that type work. */
    private enum Type { BOOLEAN, INTX, UINTX, INT, UINT }

    private static final class Flag {
        String name;
        Type type;
        long original;
    }

    private final WhiteBox vm;
    private final Map<String, Flag> known = new HashMap<>();
    private final Deque<Flag> changed = new ArrayDeque<>();

    Flags(WhiteBox vm) {
        this.vm = vm;
    }

    /** Returns whether the JVM took the value. */
    boolean set(String name, long value) {
        Flag flag = known.containsKey(name) ? known.get(name) : find(name);
        if (flag == null) {
            return false;
        }
        // As at its start, a JVM takes no wider vectors than the processor has.
        if (name.equals("MaxVectorSize")) {
            value = Math.min(value, flag.original);
        }
        changed.push(flag);
        put(flag, value);
        return get(name, flag.type) == value;
    }

    /** Last first, since one flag can limit the range of another. */
    void restore() {
        while (!changed.isEmpty()) {
            Flag flag = changed.pop();
            put(flag, flag.original);
        }
    }

    private Flag find(String name) {
        for (Type type : Type.values()) {
            Long value = get(name, type);
            if (value != null) {
                Flag flag = new Flag();
                flag.name = name;
                flag.type = type;
                flag.original = value;
                known.put(name, flag);
                return flag;
            }
        }
        return null;
    }

    private Long get(String name, Type type) {
        switch (type) {
            case INTX: return vm.getIntxVMFlag(name);
            case UINTX: return vm.getUintxVMFlag(name);
            case INT: return vm.getIntVMFlag(name);
            case UINT: return vm.getUintVMFlag(name);
            default:
                Boolean truth = vm.getBooleanVMFlag(name);
                return truth == null ? null : Long.valueOf(truth ? 1 : 0);
        }
    }

    private void put(Flag flag, long value) {
        switch (flag.type) {
            case INTX: vm.setIntxVMFlag(flag.name, value); break;
            case UINTX: vm.setUintxVMFlag(flag.name, value); break;
            case INT: vm.setIntVMFlag(flag.name, value); break;
            case UINT: vm.setUintVMFlag(flag.name, value); break;
            default: vm.setBooleanVMFlag(flag.name, value != 0);
        }
    }
}
