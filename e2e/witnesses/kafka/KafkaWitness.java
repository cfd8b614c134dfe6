import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/** Answers requests, one JSON line each, until standard input ends. Its argument is the bootstrap list. */
public final class KafkaWitness {
  private final String servers;
  private final Administration administration;
  private final Writing writing;
  private final Consuming consuming;

  private KafkaWitness(String servers) {
    this.servers = servers;
    administration = new Administration(servers);
    writing = new Writing(servers, administration);
    consuming = new Consuming(servers, administration);
  }

  public static void main(String[] args) {
    var replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    var witness = new KafkaWitness(args[0]);
    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines()
        .forEach(line -> Thread.ofPlatform().start(() -> replies.println(witness.answer(line))));
    Runtime.getRuntime().halt(0);
  }

  private String answer(String line) {
    var reply = Json.MAPPER.createObjectNode();
    try {
      JsonNode call = Json.MAPPER.readTree(line);
      reply.set("id", call.get("id"));
      reply.putPOJO("result", perform(call.get("operation").asText(), call.get("request")));
    } catch (Throwable error) {
      reply.put("error", org.apache.kafka.common.utils.Utils.stackTrace(error));
    }
    return reply.toString();
  }

  /** Runs a framework's consumer, which fails on every record, until the queue has a letter for each. */
  private Object fail(JsonNode request) throws Exception {
    String topic = request.get("topic").asText();
    String group = request.get("group").asText();
    String queue = request.get("queue").asText();
    int count = consuming.read(topic).size();
    try (AutoCloseable running = switch (request.get("writer").asText()) {
      case "connect" -> FailingConnect.start(servers, topic, group, queue);
      case "streams" -> FailingStreams.start(servers, topic, group, queue);
      case "spring" -> FailingSpring.listen(servers, topic, group, queue);
      case "springRetries" -> FailingSpring.listenWithRetryTopics(servers, topic, group);
      case "cloudStream" -> FailingSpring.bind(servers, topic, group);
      default -> throw new IllegalArgumentException("Unknown writer");
    }) {
      for (long deadline = System.currentTimeMillis() + 90_000; consuming.read(queue).size() < count; Thread.sleep(100)) {
        if (System.currentTimeMillis() > deadline) throw new IllegalStateException("Too few letters came to " + queue);
      }
    }
    return null;
  }

  private Object perform(String operation, JsonNode request) throws Exception {
    String group = request.path("group").asText();
    String topic = request.path("topic").asText();
    switch (operation) {
      case "start": break;
      case "createTopic": return administration.createTopic(request);
      case "produce": return writing.produce(request);
      case "endTransaction": writing.endTransaction(request); break;
      case "generate": writing.generate(request); break;
      case "read": return consuming.read(topic);
      case "join": return consuming.join(request);
      case "advance": return consuming.advance(group, request.get("count").asInt());
      case "leave": consuming.leave(group); break;
      case "commit": administration.commit(group, topic, request.get("offsets")); break;
      case "committed": return administration.committed(group, topic);
      case "configureGroup": administration.configureGroup(group, Json.strings(request.get("configs"))); break;
      case "growTo": administration.growTo(topic, request.get("partitions").asInt()); break;
      case "deleteTopic": administration.deleteTopic(topic); break;
      case "deny": administration.deny(request.get("denials")); break;
      case "allow": administration.allow(request.get("user").asText(), request.get("grants")); break;
      case "awaitTiered": administration.awaitTiered(topic); break;
      case "fail": return fail(request);
      case "limitFetches": administration.limitFetches(request); break;
      case "deleteRecords": administration.deleteRecords(topic, request); break;
      case "inventory": return administration.inventory(request.get("prefix").asText());
      default: throw new IllegalArgumentException("Unknown operation");
    }
    return null;
  }
}
