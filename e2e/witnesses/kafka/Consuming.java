import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.consumer.internals.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

final class Consuming {
  private static final Duration POLL = Duration.ofMillis(50);

  private final String servers;
  private final Administration administration;
  private final Map<String, AutoCloseable> members = new ConcurrentHashMap<>();

  Consuming(String servers, Administration administration) {
    this.servers = servers;
    this.administration = administration;
  }

  private Map<String, Object> settings(Map<String, Object> own) {
    Map<String, Object> settings = new HashMap<>(own);
    settings.putAll(Map.of("bootstrap.servers", servers, "client.id", "witness", "fetch.max.wait.ms", "50",
        "key.deserializer", ByteArrayDeserializer.class, "value.deserializer", ByteArrayDeserializer.class));
    return settings;
  }

  private Consumer<byte[], byte[]> open(Map<String, Object> own) {
    var settings = settings(own);
    settings.putAll(Map.of("isolation.level", "read_committed", "auto.offset.reset", "earliest",
        "enable.auto.commit", "false", "allow.auto.create.topics", "false"));
    return new KafkaConsumer<>(settings);
  }

  private static String text(ConsumerRecord<byte[], byte[]> record) {
    return record.value() == null ? null : new String(record.value(), StandardCharsets.UTF_8);
  }

  List<Map<String, Object>> read(String topic) {
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    try (var consumer = open(Map.of())) {
      var partitions = consumer.partitionsFor(topic).stream().map(one -> new TopicPartition(topic, one.partition())).toList();
      consumer.assign(partitions);
      var ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(one -> consumer.position(one) < ends.get(one))) {
        consumer.poll(POLL).forEach(records::add);
      }
    }
    records.sort(Comparator.comparing(ConsumerRecord::partition));
    return records.stream().map(Consuming::describe).toList();
  }

  private static Map<String, Object> describe(ConsumerRecord<byte[], byte[]> record) {
    Map<String, Object> seen = new HashMap<>(
        Map.of("partition", record.partition(), "offset", record.offset(), "timestamp", record.timestamp()));
    seen.put("key", Json.tagged(record.key()));
    seen.put("value", Json.tagged(record.value()));
    seen.put("headers", Arrays.stream(record.headers().toArray())
        .map(header -> Arrays.asList(header.key(), Json.tagged(header.value()))).toList());
    return seen;
  }

  List<String> join(JsonNode request) throws Exception {
    String group = request.get("group").asText();
    String type = request.get("type").asText();
    var topics = List.of(request.get("topic").asText());
    int count = request.get("count").asInt();
    if (type.equals("share")) return joinShare(group, topics, count, request.path("reject").asBoolean());
    if (type.equals("streams")) return joinStreams(group, topics, count);
    var consumer = open(Map.of("group.id", group, "group.protocol", type, "max.poll.records", "1"));
    members.put(request.path("member").asText(group), consumer);
    consumer.subscribe(topics);
    return take(consumer, count);
  }

  @SuppressWarnings("unchecked")
  List<String> advance(String member, int count) {
    return take((Consumer<byte[], byte[]>) members.get(member), count);
  }

  private List<String> take(Consumer<byte[], byte[]> consumer, int count) {
    List<String> values = new ArrayList<>();
    Map<TopicPartition, OffsetAndMetadata> read = new HashMap<>();
    while (values.size() < count || consumer.assignment().isEmpty()) {
      for (var record : consumer.poll(POLL)) {
        if (values.size() == count) break;
        values.add(text(record));
        read.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
      }
    }
    consumer.commitSync(read);
    return values;
  }

  /** The consumer that Kafka Streams makes for group.protocol=streams, with a topology of one source. */
  private List<String> joinStreams(String group, List<String> topics, int count) throws Exception {
    administration.configureGroup(group, Map.of("streams.initial.rebalance.delay.ms", "0"));
    var source = new StreamsRebalanceData.Subtopology(Set.copyOf(topics), Set.of(), Map.of(), Map.of(), List.of());
    var data = new StreamsRebalanceData(
        UUID.randomUUID(), Optional.empty(), Optional.empty(), Map.of("0", source), Map.of(), Map::of, Map::of);
    var config = new ConsumerConfig(settings(Map.of("group.id", group, "group.protocol", "consumer",
        "auto.offset.reset", "earliest", "enable.auto.commit", "false", "max.poll.records", "1")));
    var consumer = new AsyncKafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer(), Optional.of(data));
    members.put(group, consumer);
    consumer.subscribe(topics, new StreamsRebalanceListener() {
      public void onTasksRevoked(Set<StreamsRebalanceData.TaskId> tasks) {}

      public void onTasksAssigned(StreamsRebalanceData.Assignment assignment) {}

      public void onAllTasksLost() {}
    });
    return take(consumer, count);
  }

  private List<String> joinShare(String group, List<String> topics, int count, boolean reject) throws Exception {
    administration.configureGroup(group, Map.of("share.auto.offset.reset", "earliest"));
    var consumer = new KafkaShareConsumer<byte[], byte[]>(
        settings(Map.of("group.id", group, "share.acknowledgement.mode", "explicit")));
    members.put(group, consumer);
    consumer.subscribe(topics);
    List<String> values = new ArrayList<>();
    while (values.size() < count) {
      for (var record : consumer.poll(POLL)) {
        boolean wanted = values.size() < count;
        if (wanted) values.add(text(record));
        consumer.acknowledge(record, !wanted ? AcknowledgeType.RELEASE : reject ? AcknowledgeType.REJECT : AcknowledgeType.ACCEPT);
      }
    }
    consumer.commitSync();
    return values;
  }

  void leave(String group) throws Exception {
    members.remove(group).close();
  }
}
