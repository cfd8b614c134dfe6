import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.function.Consumer;
import org.apache.pulsar.client.api.v5.Checkpoint;
import org.apache.pulsar.client.api.v5.Message;
import org.apache.pulsar.client.api.v5.MessageId;
import org.apache.pulsar.client.api.v5.PulsarClient;
import org.apache.pulsar.client.api.v5.PulsarClientException;
import org.apache.pulsar.client.api.v5.auth.PemFileKeyProvider;
import org.apache.pulsar.client.api.v5.config.BackoffPolicy;
import org.apache.pulsar.client.api.v5.config.BatchingPolicy;
import org.apache.pulsar.client.api.v5.config.ChunkingPolicy;
import org.apache.pulsar.client.api.v5.config.CompressionPolicy;
import org.apache.pulsar.client.api.v5.config.CompressionType;
import org.apache.pulsar.client.api.v5.config.ConsumerEncryptionPolicy;
import org.apache.pulsar.client.api.v5.config.DeadLetterPolicy;
import org.apache.pulsar.client.api.v5.config.ProducerEncryptionPolicy;
import org.apache.pulsar.client.api.v5.config.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** Java's V5 consumers as peers of ours. Arguments: URL, mode, topic and the mode's own. It prints a line for each event. */
public final class Consumers {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final HexFormat HEX = HexFormat.of();
  private static volatile boolean stopping;

  private interface Source {
    Message<byte[]> receive(Duration timeout) throws PulsarClientException;
  }

  public static void main(String[] args) throws Exception {
    Thread.ofPlatform().daemon().start(Consumers::awaitEndOfInput);
    try (var client = PulsarClient.builder().serviceUrl(args[0]).build()) {
      switch (args[1]) {
        case "stream" -> stream(client, args[2], args[3]);
        case "queue" -> queue(client, args[2], args[3], false);
        case "refuse" -> queue(client, args[2], args[3], true);
        case "checkpoint" -> checkpoint(client, args[2], args[3], Integer.parseInt(args[4]));
        case "reencrypt" -> reencrypt(client, args[2], args[3], Path.of(args[4]), Integer.parseInt(args[5]));
        default -> throw new IllegalArgumentException(args[1]);
      }
    }
    System.exit(0);
  }

  private static void awaitEndOfInput() {
    try {
      System.in.readAllBytes();
    } catch (IOException closed) {
      // The test is gone, which also means stop.
    }
    stopping = true;
  }

  private static void drain(Source source, int limit, Consumer<Message<byte[]>> settle) throws Exception {
    System.out.println("ready");
    for (int count = 0; !stopping && count < limit; ) {
      var message = source.receive(POLL);
      if (message == null) continue;
      System.out.println("message " + new String(message.data()));
      settle.accept(message);
      count++;
    }
  }

  private static void stream(PulsarClient client, String topic, String subscription) throws Exception {
    var builder = client.newStreamConsumer(Schema.bytes()).topic(topic).subscriptionName(subscription);
    try (var consumer = builder.subscriptionInitialPosition(SubscriptionInitialPosition.EARLIEST).subscribe()) {
      drain(consumer::receive, Integer.MAX_VALUE, message -> {
        System.out.println("id " + HEX.formatHex(message.id().toByteArray()));
        consumer.acknowledgeCumulative(message.id());
      });
    }
  }

  private static void queue(PulsarClient client, String topic, String subscription, boolean refuse) throws Exception {
    var builder = client.newQueueConsumer(Schema.bytes()).topic(topic).subscriptionName(subscription)
        .subscriptionInitialPosition(SubscriptionInitialPosition.EARLIEST)
        .negativeAckRedeliveryBackoff(BackoffPolicy.exponential(POLL, POLL.multipliedBy(2)));
    if (refuse) builder.deadLetterPolicy(DeadLetterPolicy.builder().maxRedeliverCount(1).build());
    try (var consumer = builder.subscribe()) {
      Consumer<MessageId> settle = refuse ? consumer::negativeAcknowledge : consumer::acknowledge;
      drain(consumer::receive, Integer.MAX_VALUE, message -> settle.accept(message.id()));
    }
  }

  /** With each kind of key in turn, decrypts the source's messages and sends them on, encrypted for that key alone. */
  private static void reencrypt(PulsarClient client, String source, String target, Path folder, int count) throws Exception {
    System.out.println("ready");
    for (String name : new String[] {"rsa", "ec"}) {
      // The provider throws for a name that it lacks, so the one key stands under both.
      Path own = folder.resolve(name + ".pem");
      var keys = PemFileKeyProvider.builder()
          .publicKey(name, folder.resolve(name + ".pub")).privateKey("rsa", own).privateKey("ec", own).build();
      // Java's Checkpoint consumer ignores its encryption policy.
      var reading = client.newStreamConsumer(Schema.bytes()).topic(source).subscriptionName(name)
          .subscriptionInitialPosition(SubscriptionInitialPosition.EARLIEST)
          .encryptionPolicy(ConsumerEncryptionPolicy.builder().privateKeyProvider(keys).build());
      var writing = client.newProducer(Schema.bytes()).topic(target).batchingPolicy(BatchingPolicy.ofDisabled())
          .compressionPolicy(CompressionPolicy.of(CompressionType.LZ4))
          .chunkingPolicy(ChunkingPolicy.builder().enabled(true).chunkSize(1000).build())
          .encryptionPolicy(ProducerEncryptionPolicy.builder().publicKeyProvider(keys).keyName(name).build());
      try (var consumer = reading.subscribe(); var producer = writing.create()) {
        for (int left = count; left > 0; left--) {
          producer.newMessage().key(name).value(consumer.receive(Duration.ofSeconds(30)).value()).send();
        }
      }
    }
  }

  private static void checkpoint(PulsarClient client, String topic, String start, int count) throws Exception {
    var builder = client.newCheckpointConsumer(Schema.bytes()).topic(topic);
    try (var consumer = builder.startPosition(Checkpoint.fromByteArray(HEX.parseHex(start))).create()) {
      drain(consumer::receive, count, message -> {});
      System.out.println("checkpoint " + HEX.formatHex(consumer.checkpoint().toByteArray()));
    }
  }
}
