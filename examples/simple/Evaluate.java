import com.seaofnodes.simple.Eval2;
import com.seaofnodes.simple.codegen.CodeGen;
import java.util.Scanner;
import java.util.StringJoiner;

/** Reads lines of "ARGUMENTS, a tab, a program", and prints what Simple's schedule gives for each argument. */
class Evaluate {
    static final int FUEL = 1_000_000;

    public static void main(String[] none) {
        for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
            String[] fields = lines.nextLine().split("\t");
            try {
                CodeGen code = new CodeGen(fields[1]).driver(CodeGen.Phase.LocalSched);
                StringJoiner results = new StringJoiner(" ", "results ", "");
                for (String argument : fields[0].split(" ")) {
                    results.add(Eval2.eval(code, Long.parseLong(argument), FUEL));
                }
                System.out.println(results);
            } catch (RuntimeException | Error error) {
                String message = String.valueOf(error.getMessage()).replaceAll("\\s", " ");
                System.out.println("error " + error.getClass().getSimpleName() + ": " + message);
                error.printStackTrace();
            }
        }
    }
}
