# Turns a flat .proto file into C++ constants, one namespace per message or enum, so that the agent
# can speak the schema without libprotobuf.
BEGIN { print "#pragma once\nnamespace jvmtap::fields {" }
{ sub(/\/\/.*/, "") }
/^(message|enum) / { print "namespace " $2 " {" }
/^ .* = [0-9]+;/ { print "inline constexpr unsigned " $(NF - 2) " = " $NF }
/^}/ || /^message .*}/ { print "}" }
END { print "}" }
