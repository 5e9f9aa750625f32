# ResourceSlicePatch of KEP-5027, which no Kubernetes release serves.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceslicepatches.reference.dra-conformance.dev
spec:
  group: reference.dra-conformance.dev
  scope: Cluster
  names:
    kind: ResourceSlicePatch
    plural: resourceslicepatches
    singular: resourceslicepatch
    shortNames: [slicepatch, slicepatches]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Priority, type: integer, jsonPath: .spec.devices.priority}
        - {name: Driver, type: string, jsonPath: .spec.devices.filter.driver}
        - {name: Pool, type: string, jsonPath: .spec.devices.filter.pool}
        - {name: Device, type: string, jsonPath: .spec.devices.filter.device}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Overrides attributes and capacities of devices for the scheduler. No slice is changed.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [devices]
              properties:
                devices:
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        (has(self.attributes) ? size(self.attributes) : 0) +
                        (has(self.capacity) ? size(self.capacity) : 0) <= 32
                      message: at most 32 attributes and capacities together
                  properties:
                    filter:
                      description: >-
                        Every criterion that is given must hold for the device as its driver published it.
                        Without any, the patch applies to every device.
                      type: object
                      properties:
                        deviceClassName:
                          description: A class whose selectors the device must meet.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                        driver:
                          description: The spec.driver of the device's slice.
                          type: string
                          maxLength: 63
                          pattern: '^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*$'
                        pool:
                          description: The spec.pool.name of the device's slice.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?([./][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                        device:
                          description: The name of the device.
                          type: string
                          maxLength: 63
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                        selectors:
                          description: >-
                            CEL expressions as in a claim. Where one gives no boolean, the device is
                            skipped and the patch gets a warning event.
                          type: array
                          maxItems: 32
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required: [cel]
                            properties:
                              cel:
                                type: object
                                required: [expression]
                                properties:
                                  expression: {type: string, minLength: 1, maxLength: 10240}
                    priority:
                      description: >-
                        Among patches that set one name on a device, the highest priority wins, then the
                        oldest patch, then the first by name. 0 if not given.
                      type: integer
                      format: int32
                    attributes:
                      description: By full name, such as gpu.example.com/model.
                      type: object
                      maxProperties: 32
                      x-kubernetes-validations:
                        - &full-names
                          rule: >-
                            self.all(name, name.matches('^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?/[A-Za-z_]\\w{0,31}$'))
                          message: >-
                            each name needs a domain and a C identifier of at most 32 characters,
                            as in gpu.example.com/model
                      additionalProperties:
                        description: >-
                          Exactly one field. In YAML write "null" in quotes, or it is not read as a key.
                        type: object
                        minProperties: 1
                        maxProperties: 1
                        properties:
                          int: {type: integer, format: int64}
                          bool: {type: boolean}
                          string: {type: string, maxLength: 64}
                          version: &version
                            description: A semantic version, such as 1.2.3.
                            type: string
                            maxLength: 64
                            pattern: '^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-(0|[1-9]\d*|\d*[-A-Za-z][-0-9A-Za-z]*)(\.(0|[1-9]\d*|\d*[-A-Za-z][-0-9A-Za-z]*))*)?(\+[-0-9A-Za-z]+(\.[-0-9A-Za-z]+)*)?$'
                          ints: {type: array, minItems: 1, maxItems: 48, items: {type: integer, format: int64}}
                          bools: {type: array, minItems: 1, maxItems: 48, items: {type: boolean}}
                          strings: {type: array, minItems: 1, maxItems: 48, items: {type: string, maxLength: 64}}
                          versions: {type: array, minItems: 1, maxItems: 48, items: *version}
                          "null":
                            description: Set it to {} to remove the attribute.
                            type: object
                    capacity:
                      description: By full name. A capacity cannot be removed, but can be set to 0.
                      type: object
                      maxProperties: 32
                      x-kubernetes-validations:
                        - *full-names
                      additionalProperties:
                        type: object
                        required: [value]
                        properties:
                          value:
                            description: A quantity, such as 40Gi.
                            x-kubernetes-int-or-string: true
                            anyOf: [{type: integer}, {type: string}]
                            maxLength: 64
                            pattern: '^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d{1,3})?$'
