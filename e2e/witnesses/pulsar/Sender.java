import com.fasterxml.jackson.databind.JsonNode;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.impl.conf.ProducerConfigurationData;

/** A producer of either client, and its transaction if it has one. */
interface Sender extends AutoCloseable {
  /** Completes with the message's id. */
  CompletableFuture<?> send(Outgoing message) throws Exception;

  /** Sends the batches that are not full. Nothing else does, so that their size never depends on timing. */
  void flush() throws Exception;

  void endTransaction(boolean commit) throws Exception;

  static Sender open(Clients clients, JsonNode request, Encoding encoding) throws Exception {
    return Clients.isScalable(request.get("topic").asText())
        ? new ScalableSender(clients, request, encoding)
        : new ClassicSender(clients, request, encoding);
  }

  /** Both clients' builders fill in this same object. */
  static void configure(ProducerConfigurationData settings, JsonNode request) {
    int batchSize = request.path("batching").path("maxMessages").asInt();
    settings.setBatchingEnabled(batchSize > 0);
    if (batchSize > 0) {
      settings.setBatchingMaxMessages(batchSize);
      settings.setBatchingMaxBytes(4 << 20);
      settings.setBatchingMaxPublishDelayMicros(1, java.util.concurrent.TimeUnit.HOURS);
    }
    settings.setCompressionType(CompressionType.valueOf(request.path("compression").asText("NONE")));
    // By default, small payloads go uncompressed whatever the codec.
    settings.setCompressMinMsgBodySize(0);
    JsonNode chunking = request.path("chunking");
    settings.setChunkingEnabled(chunking.isObject() || chunking.asBoolean());
    if (chunking.isObject()) settings.setChunkMaxMessageSize(chunking.get("chunkSize").asInt());
    if (request.path("encrypt").asBoolean()) {
      settings.setCryptoKeyReader(new Keys());
      settings.getEncryptionKeys().add(Keys.NAME);
    }
    if (request.has("producerName")) settings.setProducerName(request.get("producerName").asText());
    settings.setBlockIfQueueFull(true);
  }
}
