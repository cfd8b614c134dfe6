import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Answers requests, one JSON line each, until standard input ends. Arguments: the service URL, and a token if any. */
public final class Witness {
  private static final int BATCHES_PER_FLUSH = 100;

  private final Clients clients;
  private final Queue<Sender> openTransactions = new ConcurrentLinkedQueue<>();

  private Witness(Clients clients) {
    this.clients = clients;
  }

  public static void main(String[] args) throws Exception {
    var replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    var witness = new Witness(new Clients(args[0], args.length > 1 ? args[1] : null));
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      JsonNode call = Json.MAPPER.readTree(line);
      new Thread(() -> replies.println(witness.answer(call))).start();
    }
    Runtime.getRuntime().halt(0);
  }

  private String answer(JsonNode call) {
    ObjectNode reply = Json.MAPPER.createObjectNode().set("id", call.get("id"));
    JsonNode request = call.get("request");
    try {
      switch (call.get("operation").asText()) {
        case "start" -> reply.put("result", true);
        case "produce" -> reply.putPOJO("result", produce(request));
        case "generate" -> generate((ObjectNode) request);
        case "read" -> reply.putPOJO("result", Reading.read(clients, request));
        case "endTransactions" -> endTransactions(request.get("outcome").asText().equals("commit"));
        case "take" -> reply.putPOJO("result", Subscribing.take(clients, request));
        case "shareByKey" -> reply.putPOJO("result", Subscribing.shareByKey(clients, request));
        case "startFailing" -> Failing.start(clients, request);
        case "stopFailing" -> Failing.stop(request);
        case "leave" -> Subscribing.leave();
        case "resume" -> reply.putPOJO("result", Subscribing.resume(clients, request));
        default -> throw new IllegalArgumentException("Unknown operation");
      }
    } catch (Throwable error) {
      var trace = new StringWriter();
      error.printStackTrace(new PrintWriter(trace));
      reply.put("error", trace.toString());
    }
    return reply.toString();
  }

  /** Flushes until all are stored: after a layout change, re-routed sends start new batches. */
  private static void settle(Sender sender, List<CompletableFuture<?>> sends) throws Exception {
    var all = CompletableFuture.allOf(sends.toArray(CompletableFuture[]::new));
    while (true) {
      try {
        sender.flush();
      } catch (Exception sealedMeanwhile) {
        // The sends themselves tell whether anything was lost.
      }
      try {
        all.get(200, TimeUnit.MILLISECONDS);
        return;
      } catch (TimeoutException stillWaiting) {
        continue;
      }
    }
  }

  private List<String> produce(JsonNode request) throws Exception {
    var encoding = new Encoding(request.path("schema"));
    try (Sender sender = Sender.open(clients, request, encoding)) {
      List<CompletableFuture<?>> sends = new ArrayList<>();
      for (JsonNode message : request.get("messages")) sends.add(sender.send(Outgoing.of(message, encoding)));
      settle(sender, sends);
      String outcome = request.path("transaction").asText();
      if (outcome.equals("open")) openTransactions.add(sender);
      else if (!outcome.isEmpty()) sender.endTransaction(outcome.equals("commit"));
      return sends.stream().map(send -> send.join().toString()).toList();
    }
  }

  private void generate(ObjectNode request) throws Exception {
    if (!request.has("batching")) request.putObject("batching").put("maxMessages", 200);
    int sendsPerFlush = BATCHES_PER_FLUSH * request.get("batching").path("maxMessages").asInt(50);
    long first = request.path("firstSeq").asLong();
    long end = first + request.get("count").asLong();
    Orders orders = Orders.of(request);
    try (Sender sender = Sender.open(clients, request, new Encoding(request.path("schema")))) {
      List<CompletableFuture<?>> sends = new ArrayList<>();
      for (long seq = first; seq < end; seq++) {
        sends.add(sender.send(orders.message(seq)));
        if (sends.size() < sendsPerFlush && seq + 1 < end) continue;
        settle(sender, sends);
        sends.clear();
      }
    }
  }

  private void endTransactions(boolean commit) throws Exception {
    for (Sender sender; (sender = openTransactions.poll()) != null; ) sender.endTransaction(commit);
  }
}
