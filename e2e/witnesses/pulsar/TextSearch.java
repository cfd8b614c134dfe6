import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.apache.pulsar.client.api.v5.Checkpoint;
import org.apache.pulsar.client.api.v5.PulsarClient;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** The peer of the benchmarks: what an operator would write to search a topic. Prints the number of matches. */
public final class TextSearch {
  /** Takes the service URL, the topic, the text, and the number of messages, since the consumer knows no end. */
  public static void main(String[] args) throws Exception {
    var client = PulsarClient.builder().serviceUrl(args[0]).build();
    var consumer = client.newCheckpointConsumer(Schema.bytes()).topic(args[1]).startPosition(Checkpoint.earliest()).create();
    int matches = 0;
    for (int left = Integer.parseInt(args[3]); left > 0; left--) {
      byte[] value = consumer.receive(Duration.ofSeconds(60)).value();
      if (new String(value, StandardCharsets.UTF_8).contains(args[2])) matches++;
    }
    System.out.println(matches);
    Runtime.getRuntime().halt(0);
  }
}
