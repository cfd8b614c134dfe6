import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.resource.*;

final class Administration {
  private final Admin admin;

  Administration(String servers) {
    admin = Admin.create(Map.<String, Object>of("bootstrap.servers", servers, "retry.backoff.ms", "20"));
  }

  String createTopic(JsonNode request) throws Exception {
    String name = request.get("name").asText();
    Map<Integer, List<Integer>> replicas = new HashMap<>();
    for (JsonNode brokers : request.path("replicas")) {
      replicas.put(replicas.size(), brokers.valueStream().map(JsonNode::asInt).toList());
    }
    int partitions = replicas.isEmpty() ? request.get("partitions").asInt() : replicas.size();
    var topic = replicas.isEmpty()
        ? new NewTopic(name, Optional.of(partitions), Optional.empty())
        : new NewTopic(name, replicas);
    return create(topic.configs(Json.strings(request.path("configs"))), partitions);
  }

  /** Returns once every partition's leader answers for it. */
  private String create(NewTopic topic, int partitions) throws Exception {
    String name = topic.name();
    admin.createTopics(List.of(topic)).all().get();
    Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
    for (int partition = 0; partition < partitions; partition++) {
      ends.put(new TopicPartition(name, partition), OffsetSpec.latest());
    }
    while (true) {
      try {
        admin.listOffsets(ends).all().get();
        return name;
      } catch (ExecutionException error) {
        if (!(error.getCause() instanceof RetriableException)) throw error;
      }
    }
  }

  /** Returns once the brokers list the new partitions. */
  void growTo(String topic, int partitions) throws Exception {
    admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(partitions))).all().get();
    while (admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().size() < partitions) {
      Thread.sleep(10);
    }
  }

  /** The coordinator answers the producer before it has written them. */
  void awaitMarkers(String transactionalId) throws Exception {
    while (admin.describeTransactions(List.of(transactionalId)).description(transactionalId).get()
        .state().name().startsWith("PREPARE")) {
      Thread.sleep(10);
    }
  }

  void commit(String group, String topic, JsonNode offsets) throws Exception {
    Map<TopicPartition, OffsetAndMetadata> wanted = new HashMap<>();
    Json.strings(offsets).forEach((partition, offset) ->
        wanted.put(new TopicPartition(topic, Integer.parseInt(partition)), new OffsetAndMetadata(Long.parseLong(offset))));
    admin.alterConsumerGroupOffsets(group, wanted).all().get();
  }

  Map<Integer, Long> committed(String group, String topic) throws Exception {
    Map<Integer, Long> offsets = new TreeMap<>();
    admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().forEach((partition, offset) -> {
      if (partition.topic().equals(topic) && offset != null) offsets.put(partition.partition(), offset.offset());
    });
    return offsets;
  }

  void configureGroup(String group, Map<String, String> configs) throws Exception {
    var changes = configs.entrySet().stream()
        .map(one -> new AlterConfigOp(new ConfigEntry(one.getKey(), one.getValue()), AlterConfigOp.OpType.SET))
        .toList();
    admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, group), changes)).all().get();
  }

  void deleteTopic(String topic) throws Exception {
    admin.deleteTopics(List.of(topic)).all().get();
    while (admin.listTopics().names().get().contains(topic)) Thread.sleep(20);
  }

  /** Returns once every broker has applied the change. */
  void deny(JsonNode denials) throws Exception {
    admin.deleteAcls(List.of(AclBindingFilter.ANY)).all().get();
    List<AclBinding> acls = new ArrayList<>();
    for (JsonNode denial : denials) {
      var type = ResourceType.valueOf(denial.get("type").asText());
      var pattern = new ResourcePattern(type, denial.get("name").asText(),
          type == ResourceType.CLUSTER ? PatternType.LITERAL : PatternType.PREFIXED);
      acls.add(new AclBinding(pattern, new AccessControlEntry("User:*", "*", AclOperation.ALL, AclPermissionType.ALLOW)));
      acls.add(new AclBinding(pattern, new AccessControlEntry("User:*", "*", AclOperation.DESCRIBE, AclPermissionType.DENY)));
    }
    if (!acls.isEmpty()) admin.createAcls(acls).all().get();
    // A broker applies metadata in order, so one that leads a newer topic has the ACLs too.
    Map<Integer, List<Integer>> replicas = new HashMap<>();
    for (var node : admin.describeCluster().nodes().get()) replicas.put(replicas.size(), List.of(node.id()));
    create(new NewTopic("sentinel-" + UUID.randomUUID(), replicas), replicas.size());
  }

  /** Returns once the one broker has applied them. */
  void allow(String user, JsonNode grants) throws Exception {
    List<AclBinding> acls = new ArrayList<>();
    for (JsonNode grant : grants) {
      var pattern = new ResourcePattern(ResourceType.valueOf(grant.get("type").asText()), grant.get("name").asText(),
          grant.path("isPrefix").asBoolean() ? PatternType.PREFIXED : PatternType.LITERAL);
      var operation = AclOperation.valueOf(grant.get("operation").asText().replaceAll("(?<=.)(?=[A-Z])", "_").toUpperCase());
      acls.add(new AclBinding(pattern, new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW)));
    }
    admin.createAcls(acls).all().get();
    while (!admin.describeAcls(AclBindingFilter.ANY).values().get().containsAll(acls)) Thread.sleep(10);
  }

  /** Returns once none of the topic's records is left on the broker's disk, but where an open transaction keeps them there. */
  void awaitTiered(String topic) throws Exception {
    for (var partition : admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions()) {
      var place = new TopicPartition(topic, partition.partition());
      var committed = new ListOffsetsOptions(IsolationLevel.READ_COMMITTED);
      long stable = admin.listOffsets(Map.of(place, OffsetSpec.latest()), committed).partitionResult(place).get().offset();
      if (stable < offset(place, OffsetSpec.latest())) continue;
      while (offset(place, OffsetSpec.earliestLocal()) < offset(place, OffsetSpec.latest())) Thread.sleep(20);
    }
  }

  private long offset(TopicPartition place, OffsetSpec spec) throws Exception {
    return admin.listOffsets(Map.of(place, spec)).partitionResult(place).get().offset();
  }

  void limitFetches(JsonNode request) throws Exception {
    var client = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, request.get("clientId").asText()));
    Double rate = request.hasNonNull("bytesPerSecond") ? Double.valueOf(request.get("bytesPerSecond").asDouble()) : null;
    var change = new ClientQuotaAlteration(client, List.of(new ClientQuotaAlteration.Op("consumer_byte_rate", rate)));
    admin.alterClientQuotas(List.of(change)).all().get();
  }

  void deleteRecords(String topic, JsonNode request) throws Exception {
    var partition = new TopicPartition(topic, request.get("partition").asInt());
    admin.deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(request.get("before").asLong()))).all().get();
  }

  Map<String, Object> inventory(String prefix) throws Exception {
    Map<String, Object> inventory = new TreeMap<>();
    for (String topic : admin.listTopics().names().get()) if (topic.startsWith(prefix)) inventory.put(topic, "topic");
    for (GroupListing group : admin.listGroups().all().get()) {
      if (!group.groupId().startsWith(prefix)) continue;
      var offsets = admin.listConsumerGroupOffsets(group.groupId()).partitionsToOffsetAndMetadata().get();
      inventory.put("group " + group.groupId(), offsets.entrySet().stream().map(String::valueOf).sorted().toList());
    }
    return inventory;
  }
}
