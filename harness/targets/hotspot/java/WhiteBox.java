package jdk.test.whitebox;

import java.lang.reflect.Executable;

/** The few of HotSpot's testing hooks that the driver uses. The JVM binds them if this is on the boot class path. */
public final class WhiteBox {
    static {
        registerNatives();
    }

    private static native void registerNatives();

    public native int getMethodCompilationLevel0(Executable method, boolean osr);

    public native void clearMethodState0(Executable method);

    public native void printHeapSizes();

    // A getter returns null for a flag of another type. A setter says nothing when it refuses a value.
    public native Boolean getBooleanVMFlag(String name);
    public native Long getIntVMFlag(String name);
    public native Long getUintVMFlag(String name);
    public native Long getIntxVMFlag(String name);
    public native Long getUintxVMFlag(String name);

    public native void setBooleanVMFlag(String name, boolean value);
    public native void setIntVMFlag(String name, long value);
    public native void setUintVMFlag(String name, long value);
    public native void setIntxVMFlag(String name, long value);
    public native void setUintxVMFlag(String name, long value);
}
