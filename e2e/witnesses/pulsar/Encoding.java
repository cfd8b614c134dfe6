import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.impl.schema.KeyValueSchemaInfo;
import org.apache.pulsar.common.schema.KeyValue;
import org.apache.pulsar.common.schema.KeyValueEncodingType;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.apache.pulsar.common.schema.SchemaType;

/** A Pulsar schema, and data encoded for it by Java's own libraries. */
record Encoding(JsonNode spec) {
  private SchemaType type() {
    return SchemaType.valueOf(spec.path("type").asText("BYTES"));
  }

  private Encoding side(String name) {
    return new Encoding(spec.get(name));
  }

  private String definition() {
    JsonNode definition = spec.path("definition");
    return definition.isContainerNode() ? definition.toString() : definition.asText();
  }

  boolean isSeparated() {
    return spec.path("encoding").asText().equals("SEPARATED");
  }

  private SchemaInfo info() throws Exception {
    if (type() == SchemaType.KEY_VALUE) {
      var layout = KeyValueEncodingType.valueOf(spec.get("encoding").asText());
      return KeyValueSchemaInfo.encodeKeyValueSchemaInfo("KeyValue", side("key").info(), side("value").info(), layout);
    }
    byte[] definition = type() == SchemaType.PROTOBUF_NATIVE
        ? ProtobufData.definition(spec.get("definition"))
        : definition().getBytes(StandardCharsets.UTF_8);
    return SchemaInfo.builder().name("").type(type()).schema(definition)
        .properties(Json.strings(spec.path("properties"))).build();
  }

  /** Registers the schema but passes bytes through, so that a test can also store a value that breaks it. */
  Schema<byte[]> schema() throws Exception {
    if (type() == SchemaType.BYTES) return Schema.BYTES;
    SchemaInfo info = info();
    return new Schema<>() {
      @Override
      public byte[] encode(byte[] value) {
        return value;
      }

      @Override
      public SchemaInfo getSchemaInfo() {
        return info;
      }

      @Override
      public Schema<byte[]> clone() {
        return this;
      }
    };
  }

  byte[] separatedKey(JsonNode data) throws Exception {
    return side("key").value(data.path("key"));
  }

  byte[] value(JsonNode data) throws Exception {
    if (Json.isAbsent(data)) return null;
    String text = data.asText();
    return switch (type()) {
      case BYTES -> Json.bytes(data);
      case STRING -> Schema.STRING.encode(text);
      case BOOLEAN -> Schema.BOOL.encode(data.asBoolean());
      case INT8 -> Schema.INT8.encode(Byte.valueOf(text));
      case INT16 -> Schema.INT16.encode(Short.valueOf(text));
      case INT32 -> Schema.INT32.encode(Integer.valueOf(text));
      case INT64 -> Schema.INT64.encode(Long.valueOf(text));
      case FLOAT -> Schema.FLOAT.encode(Float.valueOf(text));
      case DOUBLE -> Schema.DOUBLE.encode(Double.valueOf(text));
      case DATE -> Schema.DATE.encode(java.util.Date.from(Instant.parse(text)));
      case TIME -> Schema.TIME.encode(new java.sql.Time(LocalTime.parse(text).toNanoOfDay() / 1_000_000));
      case TIMESTAMP -> Schema.TIMESTAMP.encode(java.sql.Timestamp.from(Instant.parse(text)));
      case INSTANT -> Schema.INSTANT.encode(Instant.parse(text));
      case LOCAL_DATE -> Schema.LOCAL_DATE.encode(LocalDate.parse(text));
      case LOCAL_TIME -> Schema.LOCAL_TIME.encode(LocalTime.parse(text));
      case LOCAL_DATE_TIME -> Schema.LOCAL_DATE_TIME.encode(LocalDateTime.parse(text));
      case JSON -> Json.MAPPER.writeValueAsBytes(data);
      case AVRO -> AvroData.encode(definition(), data);
      case PROTOBUF_NATIVE -> ProtobufData.encode(spec.get("definition"), data);
      case KEY_VALUE -> {
        byte[] value = side("value").value(data.path("value"));
        yield isSeparated() ? value : KeyValue.encode(separatedKey(data), Schema.BYTES, value, Schema.BYTES);
      }
      default -> throw new IllegalArgumentException("Give a value, not data, for the schema type " + type());
    };
  }
}
