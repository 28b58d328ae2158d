// The input's first word names a bug, and the rest is a value for it.
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Paths;

public class Bugs {
    static int index(String value) {
        return (new int[1])[value.length()];
    }

    static int library(String value) {
        return Integer.parseInt(value);
    }

    static int deep(String value) {
        return value.isEmpty() ? 1 / value.length() : deep(value.substring(1));
    }

    static int endless(String value) {
        return endless(value) + 1;
    }

    static int wrapped(String value) {
        try {
            return run(value);
        } catch (RuntimeException cause) {
            throw new IllegalStateException("cannot handle " + value, cause);
        }
    }

    static int fault() {
        try {
            Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            ((sun.misc.Unsafe) field.get(null)).putAddress(0, 0);
        } catch (ReflectiveOperationException error) {
            error.printStackTrace();
        }
        return 1;
    }

    static int run(String text) {
        String[] words = (text + " ").split(" ", 2);
        String value = words[1].trim();
        switch (words[0]) {
        case "index": return index(value);
        case "library": return library(value);
        case "deep": return deep(value);
        case "endless": return endless(value);
        case "wrapped": return wrapped(value);
        case "fault": return fault();
        case "hooked":
            Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
                error.printStackTrace();
                System.exit(3);
            });
            return run(value);
        case "thread":
            new Thread(() -> run(value)).start();
            return 0;
        default:
            new Exception("not a valid input: " + value).printStackTrace();
            return 1;
        }
    }

    public static void main(String[] args) throws Exception {
        if (run(new String(Files.readAllBytes(Paths.get(args[0])))) != 0)
            System.exit(1);
    }
}
