import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.v5.Producer;
import org.apache.pulsar.client.api.v5.Transaction;
import org.apache.pulsar.client.api.v5.schema.Schema;
import org.apache.pulsar.client.impl.v5.MessageIdV5;

final class ScalableSender implements Sender {
  private final Producer<byte[]> producer;
  private final Transaction transaction;

  ScalableSender(Clients clients, JsonNode request, Encoding encoding) throws Exception {
    boolean transactional = request.has("transaction");
    var client = clients.scalable(transactional);
    Class<?> adapter = Class.forName("org.apache.pulsar.client.impl.v5.SchemaAdapter");
    Schema<byte[]> schema = Internals.call(adapter, "toV5", encoding.schema());
    var builder = client.newProducer(schema).topic(request.get("topic").asText());
    Sender.configure(Internals.field(builder, "conf"), request);
    producer = builder.create();
    transaction = transactional ? client.newTransaction() : null;
  }

  @Override
  public CompletableFuture<?> send(Outgoing message) throws Exception {
    if (message.binaryKey() != null || message.orderingKey() != null || message.value() == null || message.publishTime() != 0) {
      return sendThroughSegmentProducer(message);
    }
    var builder = producer.async().newMessage().value(message.value()).properties(message.properties());
    if (message.key() != null) builder.key(message.key());
    if (message.eventTime() != 0) builder.eventTime(Instant.ofEpochMilli(message.eventTime()));
    if (transaction != null) builder.transaction(transaction);
    return builder.send();
  }

  /** For what the V5 API cannot say. Its router still picks the segment, and its own producer there sends. */
  private CompletableFuture<?> sendThroughSegmentProducer(Outgoing message) throws Exception {
    awaitDispatch();
    String key = message.binaryKey() == null ? message.key() : Base64.getEncoder().encodeToString(message.binaryKey());
    long segment = Internals.<Long>call(producer, "routeMessage", key);
    org.apache.pulsar.client.api.Producer<byte[]> inner = Internals.call(producer, "getOrCreateSegmentProducer", segment);
    var builder = transaction == null ? inner.newMessage() : inner.newMessage(classicTransaction());
    return message.fill(builder).sendAsync().thenApply(id -> new MessageIdV5(id, segment));
  }

  private org.apache.pulsar.client.api.transaction.Transaction classicTransaction() throws Exception {
    return Internals.field(transaction, "v4Transaction");
  }

  /** Waits until every earlier send has reached its segment's producer. */
  private void awaitDispatch() throws Exception {
    Map<Long, CompletableFuture<?>> chains = Internals.field(producer, "dispatchChains");
    for (var chain : chains.values()) chain.get();
  }

  @Override
  public void flush() throws Exception {
    awaitDispatch();
    Map<Long, CompletableFuture<org.apache.pulsar.client.api.Producer<?>>> inner =
        Internals.field(producer, "segmentProducers");
    for (var segmentProducer : inner.values()) segmentProducer.get().flush();
  }

  @Override
  public void endTransaction(boolean commit) throws Exception {
    if (commit) transaction.commit();
    else transaction.abort();
  }

  @Override
  public void close() throws Exception {
    producer.close();
  }
}
