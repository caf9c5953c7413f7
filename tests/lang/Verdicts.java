import java.io.File;
import java.io.Writer;
import java.util.List;
import javax.tools.*;

/** Compiles each file of a folder on its own, and prints its name with javac's first error, if any. */
public class Verdicts {
    public static void main(String[] args) throws Exception {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = javac.getStandardFileManager(null, null, null);
        List<String> options = List.of("-d", args[1], "-proc:none", "-encoding", "UTF-8", "-cp", "none");
        for (File file : new File(args[0]).listFiles()) {
            DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
            javac.getTask(Writer.nullWriter(), files, found, options, null, files.getJavaFileObjects(file)).call();
            String error = found.getDiagnostics().stream()
                    .filter(each -> each.getKind() == Diagnostic.Kind.ERROR)
                    .map(each -> each.getLineNumber() + ": " + each.getMessage(null).replace('\n', ' '))
                    .findFirst().orElse("");
            System.out.println(file.getName() + "\t" + error);
        }
    }
}
