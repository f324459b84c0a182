# An application with jvmtap beside it:
#   APP_IMAGE=shop:1.0 docker compose up -d
#   docker compose exec jvmtap jvmtap locks
x-jvmtap: &jvmtap
  image: ${JVMTAP_IMAGE:-jvmtap:0.1.0}
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  volumes:
    - jvmtap:/run/jvmtap
    - jvmtap-data:/var/lib/jvmtap

services:
  app:
    image: ${APP_IMAGE:?set APP_IMAGE to the image of a Java application}
    depends_on:
      jvmtap-agent:
        condition: service_completed_successfully
    # The group of agent.sock.
    group_add: ["7380"]
    environment:
      # Not JAVA_TOOL_OPTIONS, which would hide the image's own. Before Java 17, put the second
      # option on the command line.
      _JAVA_OPTIONS: >-
        -agentpath:/run/jvmtap/libjvmtap.so=name=app,dir=/run/jvmtap,daemon-uid=7380
        -XX:NativeMemoryTracking=summary
    volumes:
      - jvmtap:/run/jvmtap:ro

  jvmtap-agent:
    <<: *jvmtap
    entrypoint: [jvmtap, copy-agent, /run/jvmtap]
    network_mode: none

  jvmtap:
    <<: *jvmtap
    restart: unless-stopped
    mem_limit: 128m
    environment:
      JVMTAP_HTTP: 0.0.0.0:7381
      JVMTAP_MAX_MEMORY: 64Mi
    ports:
      - 127.0.0.1:7381:7381

volumes:
  jvmtap:
  jvmtap-data:
