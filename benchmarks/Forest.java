import java.io.FileReader;
import java.util.Arrays;
import java.util.Random;
import weka.classifiers.Evaluation;
import weka.classifiers.meta.AdaBoostM1;
import weka.classifiers.trees.RandomForest;
import weka.core.Instances;

/** Ten-fold boosted forests in Weka. Prints the median seconds of five warm runs, and the AUC. */
public class Forest {
    public static void main(String[] arguments) throws Exception {
        Instances data = new Instances(new FileReader(arguments[0]));
        data.setClassIndex(data.numAttributes() - 1);
        RandomForest forest = new RandomForest();
        forest.setNumTrees(20);
        forest.setMaxDepth(2);
        forest.setNumFeatures((int) Math.sqrt(data.numAttributes() - 1));
        AdaBoostM1 boosted = new AdaBoostM1();
        boosted.setClassifier(forest);
        double[] seconds = new double[5];
        double auc = 0;
        for (int run = 0; run < 10; run++) {
            long start = System.nanoTime();
            Evaluation result = new Evaluation(data);
            result.crossValidateModel(boosted, data, 10, new Random(0));
            seconds[run % 5] = (System.nanoTime() - start) / 1e9;
            auc = result.areaUnderROC(1);
        }
        Arrays.sort(seconds);
        System.out.println(seconds[2] + " " + auc);
    }
}
