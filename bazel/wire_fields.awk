# Turns a flat .proto file into C++ constants, one namespace per message or enum, so that the agent
# can speak the schema without libprotobuf.
BEGIN { print "#pragma once\nnamespace jvmtap::fields {" }
{ sub(/\/\/.*/, "") }
/^(message|enum) / { print "namespace " $2 " {"; is_enum = $1 == "enum" }
/^ .* = [0-9]+;/ { print "inline constexpr unsigned " $(NF - 2) " = " $NF; last = $NF }
/^}/ && is_enum { print "inline constexpr unsigned kLast = " last }
/^}/ || /^message .*}/ { print "}" }
END { print "}" }
