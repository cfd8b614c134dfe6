import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Conversion;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.EncoderFactory;

/** Turns plain JSON into Avro's generic data, and has Avro write it. */
final class AvroData {
  private static final GenericData MODEL = new GenericData();

  static {
    for (Conversion<?> conversion : new Conversion<?>[] {
      new Conversions.DecimalConversion(), new Conversions.BigDecimalConversion(), new Conversions.UUIDConversion(),
      new TimeConversions.DateConversion(), new TimeConversions.TimeMillisConversion(),
      new TimeConversions.TimeMicrosConversion(), new TimeConversions.TimestampMillisConversion(),
      new TimeConversions.TimestampMicrosConversion(), new TimeConversions.TimestampNanosConversion(),
      new TimeConversions.LocalTimestampMillisConversion(), new TimeConversions.LocalTimestampMicrosConversion(),
      new TimeConversions.LocalTimestampNanosConversion()
    }) MODEL.addLogicalTypeConversion(conversion);
  }

  static byte[] encode(String definition, JsonNode data) throws IOException {
    Schema schema = new Schema.Parser().parse(definition);
    var bytes = new ByteArrayOutputStream();
    var encoder = EncoderFactory.get().directBinaryEncoder(bytes, null);
    new GenericDatumWriter<Object>(schema, MODEL).write(datum(schema, data), encoder);
    return bytes.toByteArray();
  }

  private static Object logical(String type, String text) {
    if (type.endsWith("decimal")) return new BigDecimal(text);
    if (type.equals("uuid")) return UUID.fromString(text);
    if (type.equals("date")) return LocalDate.parse(text);
    if (type.startsWith("time-")) return LocalTime.parse(text);
    return type.startsWith("local-") ? LocalDateTime.parse(text) : Instant.parse(text);
  }

  private static boolean fits(Schema schema, JsonNode data) {
    if (schema.getLogicalType() != null && data.isTextual()) return true;
    return switch (schema.getType()) {
      case NULL -> Json.isAbsent(data);
      case BOOLEAN -> data.isBoolean();
      case INT -> data.isInt();
      case LONG -> data.isIntegralNumber();
      case FLOAT, DOUBLE -> data.isNumber();
      case STRING -> data.isTextual();
      case ENUM -> schema.hasEnumSymbol(data.asText());
      case BYTES, FIXED -> Json.isBytes(data);
      case ARRAY -> data.isArray();
      case MAP -> data.isObject() && !Json.isBytes(data);
      case RECORD -> data.isObject() && data.propertyStream().allMatch(one -> schema.getField(one.getKey()) != null);
      case UNION -> false;
    };
  }

  private static Object datum(Schema schema, JsonNode data) {
    if (schema.getLogicalType() != null && data.isTextual()) {
      return logical(schema.getLogicalType().getName(), data.asText());
    }
    return switch (schema.getType()) {
      case NULL -> null;
      case BOOLEAN -> data.asBoolean();
      case INT -> Integer.valueOf(data.asText());
      case LONG -> Long.valueOf(data.asText());
      case FLOAT -> Float.valueOf(data.asText());
      case DOUBLE -> Double.valueOf(data.asText());
      case STRING -> data.textValue();
      case ENUM -> new GenericData.EnumSymbol(schema, data.asText());
      case BYTES -> ByteBuffer.wrap(Json.bytes(data));
      case FIXED -> new GenericData.Fixed(schema, Json.bytes(data));
      case ARRAY -> data.valueStream().map(item -> datum(schema.getElementType(), item)).toList();
      case UNION -> datum(schema.getTypes().stream().filter(branch -> fits(branch, data)).findFirst()
          .orElseThrow(() -> new IllegalArgumentException(data + " fits no branch of " + schema)), data);
      case MAP -> {
        Map<String, Object> map = new LinkedHashMap<>();
        data.properties().forEach(entry -> map.put(entry.getKey(), datum(schema.getValueType(), entry.getValue())));
        yield map;
      }
      case RECORD -> {
        var record = new GenericData.Record(schema);
        schema.getFields().forEach(field -> record.put(field.pos(), datum(field.schema(), data.path(field.name()))));
        yield record;
      }
    };
  }
}
