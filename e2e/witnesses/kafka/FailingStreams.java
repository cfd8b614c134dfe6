import java.nio.file.Files;
import java.util.*;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.kstream.Consumed;

final class FailingStreams {
  static AutoCloseable start(String servers, String topic, String application, String queue) throws Exception {
    var state = Files.createTempDirectory("weir-streams-").toFile();
    var topology = new StreamsBuilder();
    topology.stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> {
      throw new NumberFormatException("Not a number");
    });
    var streams = new KafkaStreams(topology.build(), new StreamsConfig(Map.of(
        "bootstrap.servers", servers, "application.id", application, "state.dir", state.getPath(),
        "processing.exception.handler", LogAndContinueProcessingExceptionHandler.class,
        "errors.dead.letter.queue.topic.name", queue)));
    streams.start();
    return () -> {
      streams.close();
      Utils.delete(state);
    };
  }
}
