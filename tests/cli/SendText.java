import javax.jms.Connection;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Sends one text message over OpenWire. Its arguments are the broker's URL and the queue. */
public class SendText {
    public static void main(String[] arguments) throws Exception {
        Connection connection = new ActiveMQConnectionFactory(arguments[0]).createConnection();
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        session.createProducer(session.createQueue(arguments[1]))
            .send(session.createTextMessage("Jam at the bridge \uD83D\uDE97"));
        connection.close();
    }
}
