import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.Map;

/** The conventions of the JSON lines between the tests and this JVM. */
final class Json {
  static final ObjectMapper MAPPER = new ObjectMapper(com.fasterxml.jackson.core.JsonFactory.builder()
      .streamReadConstraints(
          com.fasterxml.jackson.core.StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
      .build());

  static boolean isAbsent(JsonNode node) {
    return node.isNull() || node.isMissingNode();
  }

  static boolean isBytes(JsonNode node) {
    return node.has("$bytes");
  }

  static byte[] bytes(JsonNode node) {
    if (isAbsent(node)) return null;
    if (isBytes(node)) return Base64.getDecoder().decode(node.get("$bytes").asText());
    return node.asText().getBytes(StandardCharsets.UTF_8);
  }

  static Object tagged(byte[] bytes) {
    return bytes == null ? null : Map.of("$bytes", Base64.getEncoder().encodeToString(bytes));
  }

  static Map<String, String> strings(JsonNode node) {
    Map<String, String> strings = new LinkedHashMap<>();
    node.properties().forEach(field -> strings.put(field.getKey(), field.getValue().asText()));
    return strings;
  }
}
