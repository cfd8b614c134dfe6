import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.v5.Checkpoint;
import org.apache.pulsar.client.api.v5.PulsarClient;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** The peer of the replay benchmark: it reads a queue and sends it on, with no order, journal or checks. */
public final class Resend {
  private static final int SENDS_PER_FLUSH = 5000;

  /** Takes the service URL, the queue, the target, and the number of letters, since the consumer knows no end. */
  public static void main(String[] args) throws Exception {
    var client = PulsarClient.builder().serviceUrl(args[0]).build();
    var consumer = client.newCheckpointConsumer(Schema.bytes()).topic(args[1]).startPosition(Checkpoint.earliest()).create();
    var producer = client.newProducer(Schema.bytes()).topic(args[2]).create().async();
    List<CompletableFuture<?>> sends = new ArrayList<>();
    int sent = 0;
    for (int left = Integer.parseInt(args[3]); left > 0; left--) {
      var letter = consumer.receive(Duration.ofSeconds(60));
      var properties = new HashMap<>(letter.properties());
      properties.keySet().removeAll(Set.of("REAL_TOPIC", "REAL_SUBSCRIPTION", "ORIGIN_MESSAGE_ID"));
      var copy = producer.newMessage().value(letter.value()).properties(properties);
      letter.key().ifPresent(copy::key);
      sends.add(copy.send());
      if (sends.size() < SENDS_PER_FLUSH && left > 1) continue;
      for (var send : sends) send.join();
      sent += sends.size();
      sends.clear();
    }
    System.out.println(sent);
    Runtime.getRuntime().halt(0);
  }
}
