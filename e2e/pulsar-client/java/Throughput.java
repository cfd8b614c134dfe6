import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.v5.Checkpoint;
import org.apache.pulsar.client.api.v5.PulsarClient;
import org.apache.pulsar.client.api.v5.config.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** The twin of e2e/bench/client-workload.ts. Arguments: URL, mode, topic, count, subscription. It prints the bytes moved. */
public final class Throughput {
  private static final int KEYS = 1000;
  private static final int SENDS_UNDER_WAY = 50_000;
  private static final int ACKNOWLEDGE_EVERY = 1000;
  private static final String FILLING = "x".repeat(280);

  public static void main(String[] args) throws Exception {
    String topic = args[2];
    int count = Integer.parseInt(args[3]);
    try (var client = PulsarClient.builder().serviceUrl(args[0]).build()) {
      System.out.println(switch (args[1]) {
        case "produce" -> produce(client, topic, count);
        case "stream" -> stream(client, topic, count, args[4]);
        case "queue" -> queue(client, topic, count, args[4]);
        case "checkpoint" -> checkpoint(client, topic, count);
        default -> throw new IllegalArgumentException(args[1]);
      });
    }
    System.exit(0);
  }

  private static long produce(PulsarClient client, String topic, int count) throws Exception {
    long bytes = 0;
    var sends = new ArrayDeque<CompletableFuture<?>>();
    try (var producer = client.newProducer(Schema.bytes()).topic(topic).blockIfQueueFull(true).create()) {
      for (int n = 0; n < count; n++) {
        byte[] value = ("{\"n\":" + n + ",\"note\":\"" + FILLING + "\"}").getBytes(StandardCharsets.UTF_8);
        bytes += value.length;
        sends.add(producer.async().newMessage().key("k" + n % KEYS).value(value).send());
        if (sends.size() > SENDS_UNDER_WAY) sends.remove().join();
      }
      sends.forEach(CompletableFuture::join);
    }
    return bytes;
  }

  private static long stream(PulsarClient client, String topic, int count, String subscription) throws Exception {
    long bytes = 0;
    var builder = client.newStreamConsumer(Schema.bytes()).topic(topic).subscriptionName(subscription);
    try (var consumer = builder.subscriptionInitialPosition(SubscriptionInitialPosition.EARLIEST).subscribe()) {
      for (int n = 1; n <= count; n++) {
        var message = consumer.receive();
        bytes += message.value().length;
        if (n % ACKNOWLEDGE_EVERY == 0) consumer.acknowledgeCumulative(message.id());
      }
    }
    return bytes;
  }

  private static long queue(PulsarClient client, String topic, int count, String subscription) throws Exception {
    long bytes = 0;
    var builder = client.newQueueConsumer(Schema.bytes()).topic(topic).subscriptionName(subscription);
    try (var consumer = builder.subscriptionInitialPosition(SubscriptionInitialPosition.EARLIEST).subscribe()) {
      for (int n = 0; n < count; n++) {
        var message = consumer.receive();
        bytes += message.value().length;
        consumer.acknowledge(message.id());
      }
    }
    return bytes;
  }

  private static long checkpoint(PulsarClient client, String topic, int count) throws Exception {
    long bytes = 0;
    var builder = client.newCheckpointConsumer(Schema.bytes()).topic(topic);
    try (var consumer = builder.startPosition(Checkpoint.earliest()).create()) {
      for (int n = 0; n < count; n++) bytes += consumer.receive().value().length;
    }
    return bytes;
  }
}
