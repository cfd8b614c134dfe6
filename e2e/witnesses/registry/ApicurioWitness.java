import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import io.apicurio.registry.serde.avro.AvroKafkaDeserializer;
import io.apicurio.registry.serde.avro.AvroKafkaSerializer;
import io.apicurio.registry.serde.protobuf.ProtobufKafkaSerializer;
import io.apicurio.registry.utils.protobuf.schema.FileDescriptorUtils;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serializer;

/** Answers requests, one JSON line each, with Apicurio's own serialisers. */
public class ApicurioWitness {
  static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      JsonNode call = JSON.readTree(line);
      var reply = new HashMap<String, Object>(Map.of("id", call.get("id")));
      try {
        reply.put("result", switch (call.get("operation").asText()) {
          case "serialise" -> serialise(call.get("request"));
          case "deserialise" -> deserialise(call.get("request"));
          default -> true;
        });
      } catch (Throwable error) {
        reply.put("error", error + ", from " + error.getCause());
      }
      System.out.println(JSON.writeValueAsString(reply));
    }
    System.exit(0);
  }

  static Map<String, Object> settings(JsonNode request) {
    var settings = new HashMap<String, Object>();
    request.get("settings").fields().forEachRemaining(one -> settings.put("apicurio.registry." + one.getKey(), one.getValue().asText()));
    return settings;
  }

  static boolean isKey(JsonNode request) {
    return request.get("side").asText().equals("key");
  }

  /** `value` is in Avro's JSON, or in Protobuf's text format. */
  static Object serialise(JsonNode request) throws Exception {
    String schema = request.get("schema").asText(), value = request.get("value").asText();
    if (!request.has("message")) {
      Schema type = new Schema.Parser().parse(schema);
      Object record = new GenericDatumReader<>(type).read(null, DecoderFactory.get().jsonDecoder(type, value));
      return written(new AvroKafkaSerializer<>(), record, request);
    }
    var file = FileDescriptorUtils.protoFileToFileDescriptor(schema, "main.proto", Optional.of("shop"));
    var builder = DynamicMessage.newBuilder(file.findMessageTypeByName(request.get("message").asText()));
    TextFormat.merge(value, builder);
    return written(new ProtobufKafkaSerializer<>(), builder.build(), request);
  }

  static <T> Object written(Serializer<T> serialiser, T value, JsonNode request) {
    serialiser.configure(settings(request), isKey(request));
    var headers = new RecordHeaders();
    byte[] bytes = serialiser.serialize(request.get("topic").asText(), headers, value);
    var pairs = new ArrayList<Object>();
    headers.forEach(header -> pairs.add(List.of(header.key(), Map.of("$bytes", header.value()))));
    return Map.of("bytes", Map.of("$bytes", bytes), "headers", pairs);
  }

  /** Of Avro, as its own text. */
  static Object deserialise(JsonNode request) throws Exception {
    var deserialiser = new AvroKafkaDeserializer<>();
    deserialiser.configure(settings(request), isKey(request));
    var headers = new RecordHeaders();
    for (JsonNode header : request.get("headers")) headers.add(header.get(0).asText(), header.get(1).get("$bytes").binaryValue());
    return deserialiser.deserialize(request.get("topic").asText(), headers, request.get("bytes").get("$bytes").binaryValue()).toString();
  }
}
