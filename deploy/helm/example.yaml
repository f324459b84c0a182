# A workload as it is before jvmtap is added.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 3
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
      containers:
        - name: web
          image: registry.example.com/shop:1.0
          env:
            - name: JAVA_TOOL_OPTIONS
              value: -Xmx96m
          ports:
            - containerPort: 8080
