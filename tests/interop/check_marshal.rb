# Reads the Marshal files of the tests ForOtherTools.* with Ruby.
require_relative "../serializers/fixtures/numo"

def load_file(name) = Marshal.load(File.binread(File.join(ARGV.fetch(0), name)))

def check(what, actual, expected)
  abort "#{what} is #{actual.inspect}, not #{expected.inspect}" unless actual == expected
end

arrays = load_file("arrays.marshal")
table = [0, 3, 1, 4, 2, 5]
{
  "int8" => [Numo::Int8, "c*"], "int16" => [Numo::Int16, "s<*"], "int32" => [Numo::Int32, "l<*"],
  "int64" => [Numo::Int64, "q<*"], "uint8" => [Numo::UInt8, "C*"], "float16" => [Numo::SFloat, "e*"],
  "bfloat16" => [Numo::SFloat, "e*"], "float32" => [Numo::SFloat, "e*"], "float64" => [Numo::DFloat, "E*"]
}.each do |name, (type, packing)|
  array = arrays.fetch("/@table/@#{name}")
  check(name, [array.class, array.version, array.shape, array.flags, array.bytes.unpack(packing)], [type, 1, [3, 2], 0, table])
end
check("bool", arrays.fetch("/@table/@bool").bytes.unpack1("b6"), "011111")
check("scalar", arrays.fetch("/@scalar").marshal_dump, [1, [], 0, [2.5].pack("E").force_encoding("US-ASCII")])
check("the note", load_file("note.marshal"), { "/@none" => nil, "/@text" => "größe" })

model = load_file("model.marshal")
check("the keys", model.keys.sort, %w[/@bn/@beta /@bn/@gamma /@bn/avg_mean /@bn/avg_var /@bn/n /@l1/@b /@l1/@w])
check("the weight", [model["/@l1/@w"].shape, model["/@l1/@w"].bytes.unpack("e*")], [[2, 40_000], (0...80_000).to_a])
puts "Ruby #{RUBY_VERSION} agrees"
