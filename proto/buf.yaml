version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  ignore:
    - grpc
  except:
    # Requests and replies are described at their RPC; zero values are never sent.
    - COMMENT_MESSAGE
    - COMMENT_ENUM_VALUE
breaking:
  use:
    - PACKAGE
