import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;
import org.apache.pulsar.client.api.v5.Checkpoint;
import org.apache.pulsar.client.api.v5.Message;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** Consumers that move real subscriptions, and Checkpoint consumers that start from a given place. */
final class Subscribing {
  private static final Duration PROMISED = Duration.ofSeconds(30);
  private static final Duration QUIET = Duration.ofSeconds(1);
  private static final Queue<AutoCloseable> staying = new ConcurrentLinkedQueue<>();
  private static final Map<String, BlockingQueue<Map.Entry<String, Integer>>> sharedByKey = new ConcurrentHashMap<>();

  private record Received(byte[] value, Runnable acknowledge) {}

  private interface Source {
    Received receive(Duration wait) throws Exception;
  }

  static List<String> take(Clients clients, JsonNode request) throws Exception {
    String topic = request.get("topic").asText();
    String subscription = request.get("subscription").asText();
    String name = request.path("name").asText("witness");
    var earliest = org.apache.pulsar.client.api.v5.config.SubscriptionInitialPosition.EARLIEST;
    boolean shared = request.path("shared").asBoolean();
    if (!Clients.isScalable(topic)) {
      org.apache.pulsar.client.api.Schema<?> schema = request.path("stringSchema").asBoolean()
          ? org.apache.pulsar.client.api.Schema.STRING : org.apache.pulsar.client.api.Schema.BYTES;
      var consumer = clients.classic(false).newConsumer(schema).topic(topic).subscriptionName(subscription)
          .consumerName(name).subscriptionType(shared ? SubscriptionType.Shared : SubscriptionType.Exclusive)
          .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest)
          .acknowledgmentGroupTime(0, TimeUnit.SECONDS).isAckReceiptEnabled(true).subscribe();
      return drain(request, consumer, wait -> {
        var message = consumer.receive((int) wait.toMillis(), TimeUnit.MILLISECONDS);
        return message == null ? null : new Received(message.getData(), () -> consumer.acknowledgeAsync(message).join());
      });
    }
    if (shared) {
      var consumer = clients.scalable(false).newQueueConsumer(Schema.bytes()).topic(topic)
          .subscriptionName(subscription).consumerName(name).subscriptionInitialPosition(earliest)
          .acknowledgmentGroupTime(Duration.ZERO).subscribe();
      return drain(request, consumer, wait -> {
        var message = consumer.receive(wait);
        return message == null ? null : new Received(message.value(), () -> consumer.acknowledge(message.id()));
      });
    }
    var consumer = clients.scalable(false).newStreamConsumer(Schema.bytes()).topic(topic)
        .subscriptionName(subscription).consumerName(name).subscriptionInitialPosition(earliest)
        .acknowledgmentGroupTime(Duration.ZERO).subscribe();
    return drain(request, consumer, wait -> {
      var message = consumer.receive(wait);
      return message == null ? null : new Received(message.value(), () -> consumer.acknowledgeCumulative(message.id()));
    });
  }

  private static List<String> drain(JsonNode request, AutoCloseable consumer, Source source) throws Exception {
    int count = request.path("count").asInt(-1);
    List<String> refused = new ArrayList<>();
    request.path("except").forEach(text -> refused.add(text.asText()));
    List<String> texts = new ArrayList<>();
    while (texts.size() != count) {
      Received received = source.receive(count < 0 ? QUIET : PROMISED);
      if (received == null) break;
      String text = received.value() == null ? null : new String(received.value(), StandardCharsets.UTF_8);
      texts.add(text);
      if (request.path("acknowledge").asBoolean(true) && !refused.contains(text)) received.acknowledge().run();
    }
    if (request.path("stay").asBoolean()) staying.add(consumer);
    else consumer.close();
    return texts;
  }

  /** Three Key_Shared consumers stay on a classic topic. Gives, for each of the next values, which of them got it. */
  static Map<String, Integer> shareByKey(Clients clients, JsonNode request) throws Exception {
    String topic = request.get("topic").asText();
    if (!sharedByKey.containsKey(topic)) {
      var arrivals = new LinkedBlockingQueue<Map.Entry<String, Integer>>();
      sharedByKey.put(topic, arrivals);
      for (int index = 0; index < 3; index++) {
        int own = index;
        staying.add(clients.classic(false).newConsumer().topic(topic).subscriptionName("by-key")
            .consumerName("owner-" + own).subscriptionType(SubscriptionType.Key_Shared)
            .messageListener((consumer, message) -> {
              arrivals.add(Map.entry(new String(message.getData(), StandardCharsets.UTF_8), own));
              consumer.acknowledgeAsync(message);
            }).subscribe());
      }
    }
    Map<String, Integer> owners = new HashMap<>();
    for (int left = request.get("count").asInt(); left > 0; left--) {
      var arrival = sharedByKey.get(topic).poll(PROMISED.toSeconds(), TimeUnit.SECONDS);
      if (arrival == null) break;
      owners.put(arrival.getKey(), arrival.getValue());
    }
    return owners;
  }

  static void leave() throws Exception {
    for (AutoCloseable consumer; (consumer = staying.poll()) != null; ) consumer.close();
  }

  static Map<String, Object> resume(Clients clients, JsonNode request) throws Exception {
    var hex = HexFormat.of();
    int count = request.path("count").asInt(-1);
    var start = request.has("from") ? Checkpoint.fromByteArray(hex.parseHex(request.get("from").asText())) : Checkpoint.earliest();
    var builder = clients.scalable(false).newCheckpointConsumer(Schema.bytes()).topic(request.get("topic").asText());
    Map<String, Object> result = new HashMap<>();
    List<String> texts = new ArrayList<>();
    try (var consumer = builder.startPosition(start).create()) {
      while (texts.size() != count) {
        Message<byte[]> message = consumer.receive(count < 0 ? QUIET : PROMISED);
        if (message == null) break;
        texts.add(new String(message.value(), StandardCharsets.UTF_8));
        result.put("messageId", hex.formatHex(message.id().toByteArray()));
      }
      result.put("checkpoint", hex.formatHex(consumer.checkpoint().toByteArray()));
    }
    result.put("texts", texts);
    return result;
  }
}
