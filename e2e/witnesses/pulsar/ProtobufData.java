import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.util.JsonFormat;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.pulsar.client.impl.schema.ProtobufNativeSchemaUtils;

/** Protobuf messages without generated classes. */
final class ProtobufData {
  private static final List<FileDescriptor> WELL_KNOWN = List.of(
      com.google.protobuf.TimestampProto.getDescriptor(), com.google.protobuf.DurationProto.getDescriptor(),
      com.google.protobuf.WrappersProto.getDescriptor(), com.google.protobuf.StructProto.getDescriptor());

  private static Descriptor rootMessage(JsonNode definition) throws Exception {
    Map<String, FileDescriptor> files = new HashMap<>();
    WELL_KNOWN.forEach(file -> files.put(file.getName(), file));
    var types = com.google.protobuf.TypeRegistry.newBuilder();
    for (JsonNode json : definition.get("files")) {
      var proto = FileDescriptorProto.newBuilder();
      JsonFormat.parser().merge(json.toString(), proto);
      var imports = proto.getDependencyList().stream().map(files::get).toArray(FileDescriptor[]::new);
      FileDescriptor file = FileDescriptor.buildFrom(proto.build(), imports);
      files.put(file.getName(), file);
      types.add(file.getMessageTypes());
    }
    return types.build().find(definition.get("messageType").asText());
  }

  static byte[] definition(JsonNode definition) throws Exception {
    return ProtobufNativeSchemaUtils.serialize(rootMessage(definition));
  }

  static byte[] encode(JsonNode definition, JsonNode data) throws Exception {
    var message = DynamicMessage.newBuilder(rootMessage(definition));
    JsonFormat.parser().merge(data.toString(), message);
    return message.build().toByteArray();
  }
}
