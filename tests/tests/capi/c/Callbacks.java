/** A guarded native call that calls back into Java, where the JVM itself relies on SIGSEGV. */
public class Callbacks {
    static native int guardedCall();

    static int[] nothing;

    static int recurse() {
        return recurse() + 1;
    }

    /** The JVM finds both a null reference and a stack overflow by faulting. */
    static int callback() {
        int caught = 0;
        for (int round = 0; round < 100; round++) {
            try {
                caught -= nothing.length;
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        try {
            recurse();
        } catch (StackOverflowError expected) {
            caught++;
        }
        return caught;
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        for (int round = 0; round < 3; round++) {
            System.out.println(guardedCall() + " " + callback());
        }
    }
}
