import java.io.*;
import org.apache.uima.UIMAFramework;
import org.apache.uima.cas.CAS;
import org.apache.uima.cas.impl.*;
import org.apache.uima.util.*;

/** Reads an XMI file with Apache UIMA, prints the text of its places, and writes it again. */
class PrintPlaces {
    public static void main(String[] files) throws Exception {
        var types = UIMAFramework.getXMLParser().parseTypeSystemDescription(new XMLInputSource("TypeSystem.xml"));
        CAS cas = CasCreationUtils.createCas(types, null, null);
        XmiCasDeserializer.deserialize(new FileInputStream(files[0]), cas);
        for (var place : cas.getAnnotationIndex(cas.getTypeSystem().getType("roadpulse.type.Place"))) {
            System.out.println(place.getCoveredText());
        }
        XmiCasSerializer.serialize(cas, new FileOutputStream(files[1]));
    }
}
