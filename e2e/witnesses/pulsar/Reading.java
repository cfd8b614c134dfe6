import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.v5.Checkpoint;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** Reads a whole topic without a durable subscription. */
final class Reading {
  private static final Duration PROMISED = Duration.ofSeconds(30);
  private static final Duration QUIET = Duration.ofSeconds(2);
  private static final Duration SURPLUS = Duration.ofMillis(300);

  static List<Object> read(Clients clients, JsonNode request) throws Exception {
    String topic = request.get("topic").asText();
    int count = request.path("count").asInt(request.path("limit").asInt(-1));
    int limit = request.path("limit").asInt(Integer.MAX_VALUE);
    return Clients.isScalable(topic) ? scalable(clients, topic, count, limit) : classic(clients, topic, count, limit);
  }

  /** A Checkpoint consumer cannot tell where a topic ends, so silence has to. */
  private static List<Object> scalable(Clients clients, String topic, int count, int limit) throws Exception {
    List<Object> seen = new ArrayList<>();
    var builder = clients.scalable(false).newCheckpointConsumer(Schema.bytes());
    try (var consumer = builder.topic(topic).startPosition(Checkpoint.earliest()).create()) {
      while (seen.size() < limit) {
        var message = consumer.receive(count < 0 ? QUIET : seen.size() < count ? PROMISED : SURPLUS);
        if (message == null) break;
        seen.add(describe(message.id(), Internals.call(message, "v4Message")));
      }
    }
    return seen;
  }

  private static List<Object> classic(Clients clients, String topic, int count, int limit) throws Exception {
    List<Object> seen = new ArrayList<>();
    var builder = clients.classic(false).newReader().cryptoKeyReader(new Keys());
    try (var reader = builder.topic(topic).startMessageId(MessageId.earliest).create()) {
      while (seen.size() < limit && (seen.size() < count || reader.hasMessageAvailable())) {
        // The last entry may be one that the broker withholds, such as a transaction's marker.
        var message = reader.readNext((int) (seen.size() < count ? PROMISED : QUIET).toSeconds(), TimeUnit.SECONDS);
        if (message == null) break;
        seen.add(describe(message.getMessageId(), message));
      }
    }
    return seen;
  }

  private static Map<String, Object> describe(Object id, Message<byte[]> message) {
    Map<String, Object> seen = new HashMap<>();
    seen.put("id", id.toString());
    seen.put("part", message.getTopicName());
    seen.put("key", message.hasBase64EncodedKey() ? Json.tagged(message.getKeyBytes()) : message.getKey());
    seen.put("value", Json.tagged(message.getData()));
    seen.put("properties", message.getProperties());
    seen.put("publishTime", message.getPublishTime());
    seen.put("eventTime", message.getEventTime() == 0 ? null : message.getEventTime());
    seen.put("orderingKey", message.hasOrderingKey() ? Json.tagged(message.getOrderingKey()) : null);
    seen.put("producerName", message.getProducerName());
    seen.put("sequenceId", message.getSequenceId());
    byte[] version = message.getSchemaVersion();
    seen.put("schemaVersion", version == null || version.length != 8 ? null : ByteBuffer.wrap(version).getLong());
    return seen;
  }
}
