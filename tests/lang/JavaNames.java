import java.lang.reflect.*;
import java.net.URI;
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;

/**
 * Prints java_names.txt from the JDK that runs it. From the project's root, with JDK 25:
 *
 *     java tests/lang/JavaNames.java minijvm/library > minijvm/lang/semantics/java_names.txt
 */
public class JavaNames {
    static final String PACKAGES = """
        io lang lang/annotation lang/invoke lang/management lang/ref lang/reflect math net nio nio/charset
        nio/file text time time/format time/temporal util util/concurrent util/concurrent/atomic
        util/concurrent/locks util/function util/random util/regex util/stream""";

    public static void main(String[] args) throws Exception {
        FileSystem image = FileSystems.getFileSystem(URI.create("jrt:/"));
        Set<Class<?>> ours = new LinkedHashSet<>();
        for (String suffix : PACKAGES.split("\\s")) {
            String name = "java/" + suffix;
            String module = suffix.endsWith("management") ? "java.management" : "java.base";
            Set<String> classes = new TreeSet<>();
            for (Path file : Files.list(image.getPath("modules", module, name)).sorted().toList()) {
                String simple = file.getFileName().toString().replace(".class", "");
                if (Files.isDirectory(file) || !simple.matches("\\w+")) continue;
                Class<?> type = Class.forName(name.replace('/', '.') + "." + simple, false, null);
                if (!isVisible(type.getModifiers())) continue;
                classes.add(simple);
                if (Files.exists(Path.of(args[0], name, simple + ".mj"))) {
                    ours.add(type);
                    Stream.of(type.getDeclaredClasses()).filter(each -> isVisible(each.getModifiers()))
                            .sorted(Comparator.comparing(Class::getName)).forEach(ours::add);
                }
            }
            System.out.println(name + " " + String.join(" ", classes));
        }
        for (Class<?> type : ours) {
            Set<String> members = new TreeSet<>();
            addMembers(type, ours, members);
            for (Constructor<?> each : type.getDeclaredConstructors()) {
                if (isVisible(each.getModifiers())) members.add("new/" + each.getParameterCount());
            }
            System.out.println((type.getName().replace('.', '/') + " " + String.join(" ", members)).strip());
        }
    }

    static boolean isVisible(int modifiers) {
        return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
    }

    /** With those of the supertypes that get no line of their own. */
    static void addMembers(Class<?> type, Set<Class<?>> ours, Set<String> members) {
        for (Method each : type.getDeclaredMethods()) {
            if (isVisible(each.getModifiers())) members.add(each.getName() + "/" + each.getParameterCount());
        }
        for (Field each : type.getDeclaredFields()) {
            if (isVisible(each.getModifiers())) members.add(each.getName());
        }
        for (Class<?> each : type.getDeclaredClasses()) {
            if (isVisible(each.getModifiers())) members.add(each.getSimpleName());
        }
        Stream.concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()))
                .filter(each -> !ours.contains(each)).forEach(each -> addMembers(each, ours, members));
    }
}
