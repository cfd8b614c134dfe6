import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import org.apache.pulsar.client.api.TypedMessageBuilder;
import org.apache.pulsar.client.impl.TypedMessageBuilderImpl;

/** A message to send. A time of 0 means none, as it does to Pulsar. */
record Outgoing(
    String key, byte[] binaryKey, byte[] value, Map<String, String> properties, long eventTime, byte[] orderingKey,
    long publishTime) {

  static Outgoing of(JsonNode message, Encoding encoding) throws Exception {
    JsonNode key = message.path("key");
    byte[] binaryKey = Json.isBytes(key) ? Json.bytes(key) : null;
    byte[] value = Json.bytes(message.path("value"));
    if (message.has("data")) {
      value = encoding.value(message.get("data"));
      if (encoding.isSeparated()) binaryKey = encoding.separatedKey(message.get("data"));
    }
    return new Outgoing(key.textValue(), binaryKey, value, Json.strings(message.path("properties")),
        message.path("eventTime").asLong(), Json.bytes(message.path("orderingKey")), message.path("publishTime").asLong());
  }

  TypedMessageBuilder<byte[]> fill(TypedMessageBuilder<byte[]> builder) {
    if (key != null) builder.key(key);
    if (binaryKey != null) builder.keyBytes(binaryKey);
    if (eventTime != 0) builder.eventTime(eventTime);
    if (orderingKey != null) builder.orderingKey(orderingKey);
    if (publishTime != 0) {
      // A producer fills in nothing of a message that has its time, as a replicator's does.
      ((TypedMessageBuilderImpl<?>) builder).getMetadataBuilder().setPublishTime(publishTime)
          .setProducerName("replicator").setUncompressedSize(value.length).setReplicatedFrom("elsewhere");
    }
    return builder.properties(properties).value(value);
  }
}
