import com.fasterxml.jackson.databind.JsonNode;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.transaction.Transaction;

final class ClassicSender implements Sender {
  private final Producer<byte[]> producer;
  private final Transaction transaction;

  ClassicSender(Clients clients, JsonNode request, Encoding encoding) throws Exception {
    boolean transactional = request.has("transaction");
    var client = clients.classic(transactional);
    var builder = client.newProducer(encoding.schema()).topic(request.get("topic").asText());
    Sender.configure(Internals.field(builder, "conf"), request);
    producer = builder.create();
    long timeout = Clients.TRANSACTION_TIMEOUT.toSeconds();
    transaction =
        transactional ? client.newTransaction().withTransactionTimeout(timeout, TimeUnit.SECONDS).build().get() : null;
  }

  @Override
  public CompletableFuture<?> send(Outgoing message) {
    return message.fill(transaction == null ? producer.newMessage() : producer.newMessage(transaction)).sendAsync();
  }

  @Override
  public void flush() throws Exception {
    producer.flush();
  }

  @Override
  public void endTransaction(boolean commit) throws Exception {
    (commit ? transaction.commit() : transaction.abort()).get();
  }

  @Override
  public void close() throws Exception {
    producer.close();
  }
}
