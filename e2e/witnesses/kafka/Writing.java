import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

final class Writing {
  private static final String[] STATUSES = {"placed", "paid", "packed", "shipped", "delivered"};

  private final String servers;
  private final Administration administration;
  private final Map<String, Producer<byte[], byte[]>> transactional = new ConcurrentHashMap<>();

  Writing(String servers, Administration administration) {
    this.servers = servers;
    this.administration = administration;
  }

  private Producer<byte[], byte[]> open(JsonNode request, String transactionalId) {
    Map<String, Object> settings = new HashMap<>(Map.of(
        "bootstrap.servers", servers, "linger.ms", "100", "retry.backoff.ms", "20", "transaction.timeout.ms", "300000"));
    settings.putAll(Json.strings(request.path("settings")));
    if (transactionalId != null) settings.put("transactional.id", transactionalId);
    var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    if (transactionalId != null) producer.initTransactions();
    return producer;
  }

  List<String> produce(JsonNode request) throws Exception {
    JsonNode transaction = request.path("transaction");
    if (transaction.isMissingNode()) {
      try (var producer = open(request, null)) {
        return send(producer, request);
      }
    }
    var producer = transactional.computeIfAbsent(transaction.get("id").asText(), id -> open(request, id));
    producer.beginTransaction();
    var positions = send(producer, request);
    if (!transaction.get("end").asText().equals("open")) endTransaction(transaction);
    return positions;
  }

  void endTransaction(JsonNode transaction) throws Exception {
    var producer = transactional.get(transaction.get("id").asText());
    if (transaction.get("end").asText().equals("commit")) producer.commitTransaction();
    else producer.abortTransaction();
    administration.awaitMarkers(transaction.get("id").asText());
  }

  private static List<String> send(Producer<byte[], byte[]> producer, JsonNode request) throws Exception {
    List<Future<RecordMetadata>> sends = new ArrayList<>();
    for (JsonNode message : request.get("messages")) {
      var record = new ProducerRecord<>(
          request.get("topic").asText(),
          message.has("partition") ? Integer.valueOf(message.get("partition").asInt()) : null,
          message.has("timestamp") ? Long.valueOf(message.get("timestamp").asLong()) : null,
          Json.bytes(message.path("key")),
          Json.bytes(message.path("value")));
      for (JsonNode header : message.path("headers")) record.headers().add(header.get(0).asText(), Json.bytes(header.get(1)));
      sends.add(producer.send(record));
    }
    producer.flush();
    List<String> positions = new ArrayList<>();
    for (var send : sends) positions.add(send.get().partition() + "/" + send.get().offset());
    return positions;
  }

  void generate(JsonNode request) throws Exception {
    long count = request.get("count").asLong();
    long needleEvery = request.path("needleEvery").asLong(0);
    var random = new Random(1);
    List<Exception> failures = Collections.synchronizedList(new ArrayList<>());
    try (var producer = open(request, null)) {
      for (long seq = 0; seq < count; seq++) {
        boolean needle = needleEvery > 0 && (count - 1 - seq) % needleEvery == 0;
        String key = needle ? "needle" : "customer-" + seq % request.get("keys").asInt();
        String value = "{\"seq\":" + seq + ",\"orderId\":\"" + new UUID(random.nextLong(), random.nextLong())
            + "\",\"customer\":\"customer-" + random.nextInt(100_000) + "\",\"status\":\"" + STATUSES[random.nextInt(5)]
            + "\",\"amount\":" + random.nextInt(100_000) + ",\"currency\":\"EUR\",\"items\":[{\"sku\":\"SKU-"
            + random.nextInt(10_000) + "\",\"quantity\":" + (1 + random.nextInt(5))
            + "}],\"address\":{\"city\":\"Rotterdam\",\"street\":\"Coolsingel " + random.nextInt(200)
            + "\"},\"note\":\"" + (needle ? "needle" : "leave at the door") + "\"}";
        var record = new ProducerRecord<>(
            request.get("topic").asText(), key.getBytes(StandardCharsets.UTF_8), value.getBytes(StandardCharsets.UTF_8));
        producer.send(record, (stored, error) -> {
          if (error != null) failures.add(error);
        });
      }
    }
    if (!failures.isEmpty()) throw failures.get(0);
  }
}
